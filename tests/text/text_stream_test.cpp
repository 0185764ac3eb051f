#include "text/text_stream.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "support/errors.h"
#include "text/small_tokenizer.h"
#include "text/tokenizer/unicode.h"

namespace thinbit {
namespace {

namespace small = small_tokenizer;
using testing::ElementsAre;

// What each push yields, and then finish.
std::vector<std::string> pieces(const std::vector<Token>& tokens,
                                const std::vector<std::string>& stops = {},
                                bool continues_text = false) {
  TextStream stream(small::get(), stops, continues_text);
  std::vector<std::string> result;
  result.reserve(tokens.size() + 1);
  for (const Token token : tokens) result.emplace_back(stream.push(token));
  result.emplace_back(stream.finish());
  return result;
}

// The text before the first stop string to be complete, found by trying every prefix.
std::optional<std::string> cut_at_stop(const std::string& text,
                                       const std::vector<std::string>& stops) {
  for (size_t end = 0; end <= text.size(); ++end) {
    size_t cut = std::string::npos;
    for (const std::string& stop : stops) cut = std::min(cut, text.substr(0, end).find(stop));
    if (cut != std::string::npos) return text.substr(0, cut);
  }
  return std::nullopt;
}

TEST(TextStream, HoldsBackPartOfACharacter) {
  EXPECT_THAT(pieces(small::bytes_of("a😀")), ElementsAre("a", "", "", "", "😀", ""));
  EXPECT_THAT(pieces({0xC3, small::end, 0xA9}), ElementsAre("", "", "é", ""));
}

TEST(TextStream, ReplacesInvalidBytes) {
  EXPECT_THAT(pieces({0xE2, 0x82, 'a', 0xFF, 0xC3}),
              ElementsAre("", "", "\uFFFDa", "\uFFFD", "", "\uFFFD"));
}

TEST(TextStream, SkipsSpecialTokensAndUnknownIds) {
  EXPECT_THAT(pieces({small::end, -1, small::count, small::think}),
              ElementsAre("", "", "", "<think>", ""));
}

TEST(TextStream, KeepsTheLeadingSpaceOnlyAfterEarlierText) {
  const std::vector<Token> tokens{small::end, small::space_ab, small::space_ab};
  EXPECT_THAT(pieces(tokens, {}, false), ElementsAre("", "ab", " ab", ""));
  EXPECT_THAT(pieces(tokens, {}, true), ElementsAre("", " ab", " ab", ""));
}

TEST(TextStream, HoldsBackPartOfAStopString) {
  EXPECT_THAT(pieces({small::ab, small::space_ab, 'c'}, {"b a"}), ElementsAre("a", "", "", ""));
  EXPECT_THAT(pieces({small::ab, 'c', small::ab}, {"b a"}), ElementsAre("a", "bc", "a", "b"));
}

TEST(TextStream, RefusesBadStopStrings) {
  EXPECT_THAT([] { pieces({}, {""}); }, fails_with("empty"));
  EXPECT_THAT([] { pieces({}, {"\xC3"}); }, fails_with("not UTF-8"));
}

TEST(TextStream, NeverOutgrowsItsBuffer) {
  const std::string stop = std::string(200, 'b') + "c";
  TextStream stream(small::get(), {stop}, false);
  const char* buffer = stream.push(small::a).data();
  for (int count = 0; count < 300; ++count) stream.push(small::b);
  for (const Token token : {0xF0, 0x9F, 0x98}) stream.push(token);
  const std::string_view piece = stream.push(small::long_word);
  EXPECT_EQ(piece.size(), 200 + 3 + 39);
  EXPECT_TRUE(piece.data() == buffer);
}

TEST(TextStream, JoinsToTheUnstreamedText) {
  EXPECT_TRUE(rc::check([] {
    const auto tokens = *rc::gen::container<std::vector<Token>>(
        rc::gen::element(small::a, small::b, small::ab, small::space_ab, small::long_word,
                         small::end, 0xC3, 0xA9, 0xF0, 0x9F));
    const auto stops = *rc::gen::container<std::vector<std::string>>(
        2, rc::gen::element<std::string>("aab", "abaab", "ababb", "b a", " ", "é", "aé", "never"));
    TextStream stream(small::get(), stops, false);
    std::string joined;
    for (const Token token : tokens) {
      const std::string_view piece = stream.push(token);
      RC_ASSERT(tokenizing::valid_utf8_length(piece) == piece.size());
      joined += piece;
    }
    joined += stream.finish();
    const std::string whole = small::get().decode(tokens);
    const std::optional<std::string> cut = cut_at_stop(whole, stops);
    RC_ASSERT(joined == cut.value_or(whole));
    RC_ASSERT(stream.stopped() == cut.has_value());
  }));
}

}  // namespace
}  // namespace thinbit
