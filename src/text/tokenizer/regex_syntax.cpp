// Rewrites Oniguruma's syntax for PCRE2.
#include <algorithm>
#include <array>
#include <cctype>

#include "base/error.h"
#include "text/tokenizer/regex.h"

namespace thinbit::tokenizing {
namespace {

struct Additions {
  std::string_view category;
  std::string_view members;
};

// The Oniguruma in `tokenizers` knows Unicode 16, and PCRE2 10.40 knows Unicode 14. These letters,
// marks and numbers came in between.
constexpr auto unicode_16_additions = std::to_array<Additions>({
    {"Lu", R"(\x{1C89}\x{A7CB}-\x{A7CC}\x{A7DA}\x{A7DC}\x{10D50}-\x{10D65})"},
    {"Ll", R"(\x{1C8A}\x{A7CD}\x{A7DB}\x{10D70}-\x{10D85}\x{1DF25}-\x{1DF2A})"},
    {"Lm", R"(\x{10D4E}\x{10D6F}\x{16D40}-\x{16D42}\x{16D6B}-\x{16D6C}\x{1E030}-\x{1E06D})"
           R"(\x{1E4EB})"},
    {"Lo", R"(\x{105C0}-\x{105F3}\x{10D4A}-\x{10D4D}\x{10D4F}\x{10EC2}-\x{10EC4})"
           R"(\x{1123F}-\x{11240}\x{11380}-\x{11389}\x{1138B}\x{1138E}\x{11390}-\x{113B5})"
           R"(\x{113B7}\x{113D1}\x{113D3}\x{11BC0}-\x{11BE0}\x{11F02}\x{11F04}-\x{11F10})"
           R"(\x{11F12}-\x{11F33}\x{1342F}\x{13441}-\x{13446}\x{13460}-\x{143FA})"
           R"(\x{16100}-\x{1611D}\x{16D43}-\x{16D6A}\x{18CFF}\x{1B132}\x{1B155})"
           R"(\x{1E4D0}-\x{1E4EA}\x{1E5D0}-\x{1E5ED}\x{1E5F0}\x{2B739}\x{2EBF0}-\x{2EE5D})"
           R"(\x{31350}-\x{323AF})"},
    {"M", R"(\x{897}\x{CF3}\x{ECE}\x{10D69}-\x{10D6D}\x{10EFC}-\x{10EFF}\x{11241})"
          R"(\x{113B8}-\x{113C0}\x{113C2}\x{113C5}\x{113C7}-\x{113CA}\x{113CC}-\x{113D0})"
          R"(\x{113D2}\x{113E1}-\x{113E2}\x{11F00}-\x{11F01}\x{11F03}\x{11F34}-\x{11F3A})"
          R"(\x{11F3E}-\x{11F42}\x{11F5A}\x{13440}\x{13447}-\x{13455}\x{1611E}-\x{1612F})"
          R"(\x{1E08F}\x{1E4EC}-\x{1E4EF}\x{1E5EE}-\x{1E5EF})"},
    {"N", R"(\x{10D40}-\x{10D49}\x{116D0}-\x{116E3}\x{11BF0}-\x{11BF9}\x{11F50}-\x{11F59})"
          R"(\x{16130}-\x{16139}\x{16D70}-\x{16D79}\x{1CCF0}-\x{1CCF9}\x{1D2C0}-\x{1D2D3})"
          R"(\x{1E4F0}-\x{1E4F9}\x{1E5F1}-\x{1E5FA})"},
});

// The members of a character class that match `\p{name}`.
std::string property_members(std::string_view name) {
  std::string members = fmt::format("\\p{{{}}}", name);
  for (const Additions& additions : unicode_16_additions) {
    if (additions.category.starts_with(name)) members += additions.members;
  }
  return members;
}

class Translator {
 public:
  explicit Translator(std::string_view pattern) : pattern_(pattern), rest_(pattern) {}

  std::string translate() {
    while (!rest_.empty()) {
      if (rest_.front() == '\\') {
        escape();
      } else if (in_class_) {
        class_member();
      } else {
        outside_class();
      }
    }
    return result_;
  }

 private:
  std::string_view take(size_t length) {
    const std::string_view taken = rest_.substr(0, length);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  [[noreturn]] void refuse(size_t length) const {
    fail("'{}' in the regular expression '{}' is not supported", rest_.substr(0, length), pattern_);
  }

  void escape() {
    const char letter = rest_.size() > 1 ? rest_[1] : '\0';
    if (letter == 's' || letter == 'S') {
      // PCRE2's own \s also matches U+180E.
      result_ += letter == 's' ? "\\p{White_Space}" : "\\P{White_Space}";
      take(2);
    } else if (rest_.starts_with("\\p{") || rest_.starts_with("\\x{")) {
      const size_t close = rest_.find('}');
      if (close == std::string_view::npos || close == 3) refuse(4);
      const std::string_view whole = take(close + 1);
      const std::string members =
          letter == 'p' ? property_members(whole.substr(3, close - 3)) : std::string(whole);
      result_ += in_class_ ? members : "[" + members + "]";
    } else if (std::isalnum(static_cast<unsigned char>(letter)) == 0 ||
               std::string_view("dDfnrt").contains(letter)) {
      result_ += take(2);
    } else {
      refuse(2);
    }
  }

  void class_member() {
    // Oniguruma nests and intersects classes; PCRE2 would take these for plain members.
    if (rest_.starts_with('[')) refuse(1);
    if (rest_.starts_with("&&")) refuse(2);
    in_class_ = !rest_.starts_with(']');
    result_ += take(1);
  }

  void outside_class() {
    constexpr std::array groups = {"(?:", "(?i:", "(?=", "(?!", "(?<=", "(?<!", "(?>"};
    const auto is_next = [&](const char* text) { return rest_.starts_with(text); };
    if (is_next("(?") && std::ranges::none_of(groups, is_next)) refuse(3);
    // To PCRE2, {n,m}+ is possessive, {n}? is lazy, and {,n} is plain text.
    if (is_next("}+") || is_next("}?") || is_next("{,") || is_next("(*")) refuse(2);
    in_class_ = is_next("[");
    if (is_next("[]") || is_next("[^]")) refuse(3);
    result_ += take(1);
  }

  std::string_view pattern_;
  std::string_view rest_;
  std::string result_;
  bool in_class_ = false;
};

}  // namespace

std::string translate_regex(std::string_view pattern) { return Translator(pattern).translate(); }

}  // namespace thinbit::tokenizing
