#include "text/tokenizer/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <new>

#include "base/error.h"
#include "text/tokenizer/unicode.h"

namespace thinbit::tokenizing {
namespace {

std::string describe(int status) {
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(status, message.data(), message.size());
  return reinterpret_cast<const char*>(message.data());
}

template <class Object>
auto own(Object* object, void (*release)(Object*)) {
  if (object == nullptr) throw std::bad_alloc();
  return std::unique_ptr<Object, void (*)(Object*)>(object, release);
}

// The usual patterns backtrack over a run of one character a few times, so a fixed limit would
// refuse long runs. No limit would let an exponential pattern hang.
uint32_t step_limit(size_t text_size) {
  return static_cast<uint32_t>(std::min<size_t>(10'000'000 + (16 * text_size), UINT32_MAX));
}

}  // namespace

Regex Regex::from_pattern(std::string_view pattern) {
  // To Oniguruma, ^ and $ match at every line feed.
  return {"(*LF)" + translate_regex(pattern), PCRE2_UCP | PCRE2_MULTILINE, pattern};
}

Regex Regex::from_literal(std::string_view text) { return {text, PCRE2_LITERAL, text}; }

Regex Regex::from_component(const Component& pattern) {
  return pattern.has("Regex") ? from_pattern(pattern.text("Regex"))
                              : from_literal(pattern.text("String"));
}

Regex::Regex(std::string_view pattern, unsigned options, std::string_view original) {
  int status = 0;
  PCRE2_SIZE offset = 0;
  code_.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(pattern.data()), pattern.size(),
                            options | PCRE2_UTF, &status, &offset, nullptr),
              pcre2_code_free);
  if (!code_) fail("the regular expression '{}' is not valid: {}", original, describe(status));
  // Where executable memory is forbidden this fails, and PCRE2 interprets the pattern.
  pcre2_jit_compile(code_.get(), PCRE2_JIT_COMPLETE);
}

std::optional<TextRange> Regex::find(std::string_view text, size_t from) const {
  thread_local const auto match = own(pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  thread_local const auto context =
      own(pcre2_match_context_create(nullptr), pcre2_match_context_free);
  pcre2_set_match_limit(context.get(), step_limit(text.size()));
  const int status = pcre2_match(code_.get(), reinterpret_cast<PCRE2_SPTR>(text.data()),
                                 text.size(), from, PCRE2_NO_UTF_CHECK, match.get(), context.get());
  if (status == PCRE2_ERROR_NOMATCH) return std::nullopt;
  if (status < 0) {
    fail("the tokenizer's regular expression cannot split this text: {}", describe(status));
  }
  const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(match.get());
  return TextRange{bounds[0], bounds[1]};
}

void Regex::for_each_match(std::string_view text,
                           const std::function<void(TextRange)>& visit) const {
  std::optional<size_t> last_end;
  for (size_t from = 0;;) {
    const std::optional<TextRange> match = find(text, from);
    if (!match) break;
    if (match->end != last_end) visit(*match);
    last_end = from = match->end;
    if (from == text.size()) break;
    if (match->begin == from) from += first_character(text.substr(from)).length;
  }
}

}  // namespace thinbit::tokenizing
