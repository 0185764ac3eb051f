#include "text/stored_documents.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "support/errors.h"
#include "text/chat_template.h"
#include "text/small_tokenizer.h"

namespace thinbit {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::Key;
using Files = std::map<std::string, std::string>;

Documents documents_of(const Files& files) {
  return {"model", [files](const std::string& name) -> std::optional<Document> {
            if (!files.contains(name)) return std::nullopt;
            return Document{files.at(name), name};
          }};
}

Files store(const Files& files) { return documents_to_store(documents_of(files)); }

Tokenizer load(const std::string& compact) {
  return Tokenizer::from_documents(documents_of({{"tokenizer.compact", compact}}));
}

// As docs/tokenizer.md defines it. Files in this form must open in every later release.
const std::string version_1 =
    "\1\0\0\0\x22\0\0\0\3\0\0\0\1\0\0\0"
    R"({"model":{"merges":[],"vocab":{}}})"
    "\0\0\0\0\1\0\0\0a\1\0\0\0\1\0\0\0b\5\0\0\0\2\0\0\0ab"
    "\0\0\0\0\1\0\0\0\5\0\0\0\0\0\0\0"s;

TEST(StoredDocuments, TheCompactFormKeepsItsBytes) {
  const char* json = R"({"model": {"vocab": {"ab": 5, "b": 1, "a": 0}, "merges": ["a b"]}})";
  EXPECT_EQ(store({{"tokenizer.json", json}}), (Files{{"tokenizer.compact", version_1}}));
  EXPECT_THAT(load(version_1).encode("bab"), ElementsAre(1, 5));
}

const std::string version_2 =
    "\2\0\0\0\x21\0\0\0\3\0\0\0\0\0\0\0"
    R"({"model":{"unk_id":0,"vocab":[]}})"
    "\0\0\0\0\1\0\0\0?\1\0\0\0\1\0\0\0a\2\0\0\0\2\0\0\0aa"
    "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\xF0\xBF\0\0\0\0\0\0\xF8\xBF"s;

TEST(StoredDocuments, TheCompactFormKeepsUnigramsScores) {
  const char* json = R"({"model": {"unk_id": 0, "vocab": [["?", 0], ["a", -1], ["aa", -1.5]]}})";
  EXPECT_EQ(store({{"tokenizer.json", json}}), (Files{{"tokenizer.compact", version_2}}));
  EXPECT_THAT(load(version_2).encode("aaxya"), ElementsAre(2, 0, 1));
  for (size_t size = 0; size < version_2.size(); ++size) {
    EXPECT_THAT([&] { load(version_2.substr(0, size)); }, fails_with("tokenizer.compact: "));
  }
}

TEST(StoredDocuments, TheCompactFormKeepsWordPieceAndItsSpecialTokens) {
  const Files stored = store({{"tokenizer.json", small_tokenizer::word_piece_json}});
  EXPECT_THAT(load(stored.at("tokenizer.compact")).encode("Àbb, a", {.add_special_tokens = true}),
              ElementsAre(1, 3, 4, 4, 0, 3, 2));
}

TEST(StoredDocuments, TheCompactFormTokenizesAsTheJsonDoes) {
  const Tokenizer& original = small_tokenizer::get();
  const Tokenizer stored =
      load(store({{"tokenizer.json", small_tokenizer::json()}}).at("tokenizer.compact"));
  EXPECT_TRUE(rc::check([&] {
    const auto piece = rc::gen::element("a"s, "b"s, " "s, "e\u0301"s, "<end>"s, "<think>"s);
    std::string text;
    for (const std::string& next : *rc::gen::container<std::vector<std::string>>(piece)) {
      text += next;
    }
    const std::vector<Token> tokens = original.encode(text);
    RC_ASSERT(stored.encode(text) == tokens);
    RC_ASSERT(stored.decode(tokens) == original.decode(tokens));
  }));
}

TEST(StoredDocuments, HoldWhatIsReadAndStoreAgainUnchanged) {
  const Files stored = store(
      {{"README.md", "text"},
       {"config.json", "{}"},
       {"chat_template.jinja", "{{ eos_token }}"},
       {"special_tokens_map.json", R"({"eos_token": "old"})"},
       {"tokenizer.json", small_tokenizer::json()},
       {"tokenizer_config.json", R"({"eos_token": "new", "added_tokens_decoder": {"1": 2}})"}});
  EXPECT_THAT(stored, ElementsAre(Key("chat_template.jinja"), Key("config.json"),
                                  Key("special_tokens_map.json"), Key("tokenizer.compact"),
                                  Key("tokenizer_config.json")));
  EXPECT_THAT(configured_end_tokens(documents_of(stored)), ElementsAre("new"));
  EXPECT_EQ(store(stored), stored);
}

TEST(StoredDocuments, ATokenizerMayBeMissingButNotBroken) {
  EXPECT_THAT(store({{"config.json", "{}"}}), ElementsAre(Key("config.json")));
  EXPECT_THAT([] { Tokenizer::from_documents(documents_of({})); },
              fails_with("model has no tokenizer"));
  std::string json = small_tokenizer::json();
  json.replace(json.find("NFC"), 3, "Nmt");
  EXPECT_THAT([&] { store({{"tokenizer.json", json}}); }, fails_with("Nmt"));
}

TEST(StoredDocuments, ADamagedCompactFormIsAnError) {
  for (size_t size = 0; size < version_1.size(); ++size) {
    EXPECT_THAT([&] { load(version_1.substr(0, size)); }, fails_with("tokenizer.compact: "));
  }
  EXPECT_THAT([&] { load(version_1 + "x"); }, fails_with("do not fill"));
  const auto load_with = [](size_t offset, const std::string& number) {
    return [=] { load(std::string(version_1).replace(offset, 4, number)); };
  };
  for (const size_t count : {0, 4, 8, 12, 54}) {
    EXPECT_THAT(load_with(count, "\0\0\0\0"s), fails_with("tokenizer.compact: "));
    EXPECT_THAT(load_with(count, "\xFF\xFF\xFF\xFF"), fails_with("tokenizer.compact: "));
  }
  EXPECT_THAT(load_with(0, "\3\0\0\0"s), fails_with("version 3"));
  EXPECT_THAT(load_with(50, "\1\0\0\0"s), fails_with("the id 1 twice"));
  EXPECT_THAT(load_with(50, "\xFF\xFF\xFF\xFF"), fails_with("id must be from 0"));
  EXPECT_THAT(load_with(version_1.size() - 8, "\3\0\0\0"s), fails_with("needs the id 3"));
}

}  // namespace
}  // namespace thinbit
