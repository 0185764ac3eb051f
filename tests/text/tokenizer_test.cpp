// What the command line cannot reach. tests/e2e/test_tokenizer.py compares with `tokenizers`.
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <algorithm>
#include <thread>

#include "support/errors.h"
#include "text/small_tokenizer.h"
#include "text/tokenizer/regex.h"

namespace thinbit {
namespace {

namespace small = small_tokenizer;
using testing::Contains;
using testing::ElementsAre;
using testing::Not;

std::vector<Token> encode(std::string_view text, const std::vector<TextRange>& literal = {}) {
  return small::get().encode(text, {.literal = literal});
}

auto load_with(std::string_view from, std::string_view to, std::string text = small::json()) {
  text.replace(text.find(from), from.size(), to);
  return [text] { Tokenizer::from_json(text, "small.json"); };
}

TEST(Tokenizer, LooksTokensUp) {
  const Tokenizer& tokenizer = small::get();
  EXPECT_EQ(tokenizer.size(), small::count);
  EXPECT_EQ(tokenizer.find("▁ab"), small::space_ab);
  EXPECT_EQ(tokenizer.find("<end>"), small::end);
  EXPECT_EQ(tokenizer.find("ba"), std::nullopt);
  EXPECT_TRUE(tokenizer.is_special(small::end));
  for (const Token token : {small::think, small::a, small::count, -1}) {
    EXPECT_FALSE(tokenizer.is_special(token));
  }
}

TEST(Tokenizer, LiteralRangesHideOnlySpecialTokens) {
  EXPECT_THAT(encode("<end><think>"), ElementsAre(small::end, small::think));
  EXPECT_THAT(encode("<end><think><end>", {{0, 12}}),
              ElementsAre('<', 'e', 'n', 'd', '>', small::think, small::end));
  EXPECT_THAT(encode("<end>", {{0, 1}}), Not(Contains(small::end)));
  EXPECT_THAT(encode("<end>", {{4, 5}}), Not(Contains(small::end)));
  EXPECT_THAT(encode("<end>", {{1, 4}}), Not(Contains(small::end)));
  EXPECT_THAT(encode("<end>", {{0, 0}, {5, 5}}), ElementsAre(small::end));
  EXPECT_THAT(([] { encode("abab", {{2, 3}, {0, 1}}); }), fails_with("sorted"));
  EXPECT_THAT(([] { encode("abab", {{2, 5}}); }), fails_with("inside the text"));
}

TEST(Tokenizer, LiteralRangesFollowTheTextThroughTheNormalizer) {
  EXPECT_TRUE(rc::check([] {
    const std::vector<std::string> pieces{"<pad>", "<end>", " ", "a", "e\u0301", "\u0958"};
    std::string text;
    std::vector<TextRange> literal;
    std::vector<Token> expected;
    for (const int choice : *rc::gen::container<std::vector<int>>(rc::gen::inRange(0, 12))) {
      const size_t begin = text.size();
      text += pieces[choice / 2];
      if (choice % 2 == 1) literal.push_back({begin, text.size()});
      if (choice == 0 || choice == 2) expected.push_back(choice == 0 ? small::pad : small::end);
    }
    std::vector<Token> special = encode(text, literal);
    std::erase_if(special, [](Token token) { return !small::get().is_special(token); });
    RC_ASSERT(special == expected);
  }));
}

TEST(Tokenizer, ThreadsShareOne) {
  std::string json = small::json();
  json.insert(1, R"("pre_tokenizer": {"type": "Digits", "individual_digits": true},)");
  const Tokenizer tokenizer = Tokenizer::from_json(json, "digits.json");
  const auto work = [&] {
    for (int round = 0; round < 1000; ++round) {
      EXPECT_THAT(tokenizer.encode("ab1 ab"), ElementsAre(small::ab, '1', small::space_ab));
    }
  };
  const std::jthread other(work);
  work();
}

TEST(Tokenizer, RefusesInvalidUtf8) {
  for (const char* text : {"a\x80", "a\xC3", "a\xC0\x80", "a\xED\xA0\x80", "a\xF4\x90\x80\x80"}) {
    EXPECT_THAT([&] { encode(text); }, fails_with("at offset 1"));
  }
}

TEST(TokenizerFile, EveryTruncationIsAnError) {
  const std::string json = small::json();
  for (size_t size = 0; size < json.size(); ++size) {
    EXPECT_THAT([&] { Tokenizer::from_json(json.substr(0, size), "cut.json"); },
                fails_with("cut.json: not valid JSON"));
  }
}

TEST(TokenizerFile, FaultsAreNamed) {
  for (const char* id : {"-1", "4194304", "18446744073709551615", "1.5", "null", "\"7\"", "[]"}) {
    EXPECT_THAT(load_with("257", id), fails_with("the id of 'a'"));
  }
  for (const char* merge : {"\"ab\"", "\"a b c\"", "[\"a\"]", "[[]]", "7", "{}"}) {
    EXPECT_THAT(load_with("\"a b\"", merge), fails_with("each of model.merges"));
  }
  EXPECT_THAT(load_with("257", "256"), fails_with("the id 256 twice"));
  EXPECT_THAT(load_with("\"b\":", "\"a\":"), fails_with("the token 'a' twice"));
  EXPECT_THAT(load_with("a b", "b a"), fails_with("needs the token 'ba'"));
  EXPECT_THAT(load_with("\"model\"", "\"other\""), fails_with("model is missing"));
  EXPECT_THAT(load_with("\"merges\"", "\"other\""), fails_with("model.merges is missing"));
  EXPECT_THAT(load_with("\"vocab\"", "\"other\""), fails_with("model.vocab must be"));
  EXPECT_THAT(load_with("true", "1"), fails_with("added_tokens[0].special must be true or false"));
  EXPECT_THAT(load_with("<end>", std::string(1025, 'x')), fails_with("the limit is 1024"));
  EXPECT_THAT(load_with("true", std::string(100'000, '[')), fails_with("nested deeper"));
  EXPECT_THAT([] { Tokenizer::from_json("[]", "x"); }, fails_with("must be a JSON object"));
}

TEST(TokenizerFile, FaultsOfEncodersAreNamed) {
  const std::string unigram = small::unigram_json;
  EXPECT_THAT(Tokenizer::from_json(unigram, "x").encode(" ab  a "), ElementsAre(2, 0, 1));
  for (const char* piece : {"[]", R"(["c"])", "[1]", R"([1, "c"])", R"(["c", 1, 1])",
                            R"(["c", 1, "d"])", "[[]]", "7", "{}"}) {
    EXPECT_THAT(load_with(R"(["bb", -2])", piece, unigram), fails_with("each item of model.vocab"));
  }
  for (const char* id : {": -1", ": 3", ": 1e30"}) {
    EXPECT_THAT(load_with(": 0", id, unigram), fails_with("model.unk_id is"));
  }
  for (const char* trie_bytes : {"AAAA", "DQAA", "EAAA", "////", "=", "*"}) {
    EXPECT_THAT(load_with("DAAA", trie_bytes, unigram), fails_with("charsmap is damaged"));
  }
  EXPECT_THAT(load_with("bb", std::string(257, 'b'), unigram), fails_with("the limit is 256"));
  EXPECT_THAT(load_with("1]", "5]", small::word_piece_json), fails_with("'cls' the id 5"));
  EXPECT_THAT(load_with(", 1]", "]", small::word_piece_json),
              fails_with("post_processor.cls must be"));
}

TEST(Tokenizer, ANormalizerCannotFillTheMemory) {
  std::string steps;
  for (int step = 0; step < 30; ++step) {
    steps += R"({"type": "Replace", "pattern": {"String": "a"}, "content": "aaaa"},)";
  }
  std::string json = small::json();
  json.insert(json.find(R"({"type": "NFC")"), steps);
  EXPECT_THAT([&] { Tokenizer::from_json(json, "x").encode("bab"); }, fails_with("grows the text"));
}

TEST(Tokenizer, TheNormalizerMayRemoveALiteralRangeOrAnAddedToken) {
  std::string json = small::json();
  json.insert(json.find(R"({"type": "NFC")"),
              R"({"type": "Replace", "pattern": {"Regex": "x|<think>"}, "content": ""},)");
  json.replace(json.find("false", json.find("false", json.find("<think>")) + 1), 5, "true");
  const std::vector<TextRange> literal{{0, 1}, {6, 7}, {12, 13}};
  EXPECT_THAT(Tokenizer::from_json(json, "x").encode(std::string("x<pad>x<pad>x\0a", 15),
                                                     {.literal = literal}),
              ElementsAre(small::pad, small::pad, 0, small::a));
}

TEST(TokenizerRegex, RefusesSyntaxThatPcre2ReadsDifferently) {
  for (const char* pattern : {R"(\h)", R"(\b)", R"(\xE9)", "[a[b]]", "[a&&b]", "a{1,2}+", "a{,2}",
                              "(?m:.)", "(*ANY)a", "[]a]", R"(\p{)"}) {
    EXPECT_THAT([&] { tokenizing::Regex::from_pattern(pattern); }, fails_with("not supported"));
  }
  EXPECT_THAT([] { tokenizing::Regex::from_pattern("(a"); }, fails_with("not valid"));
}

TEST(TokenizerRegex, AnExponentialPatternFailsInsteadOfHanging) {
  const auto regex = tokenizing::Regex::from_pattern("(a|aa)+$");
  EXPECT_THAT([&] { regex.find(std::string(100, 'a') + "!", 0); }, fails_with("limit"));
}

}  // namespace
}  // namespace thinbit
