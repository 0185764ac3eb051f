// A tokenizer small enough to reason about: token N is the byte N, for N below 256.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <vector>

#include "text/tokenizer.h"

namespace thinbit::small_tokenizer {

inline constexpr Token space = 256;
inline constexpr Token a = 257;
inline constexpr Token b = 258;
inline constexpr Token ab = 259;
inline constexpr Token space_ab = 260;
inline constexpr Token long_word = 261;
inline constexpr Token end = 262;    // <end>, special
inline constexpr Token pad = 263;    // <pad>, special and normalized
inline constexpr Token think = 264;  // <think>, not special
inline constexpr Token count = 265;

inline std::string json() {
  std::string text = R"({"added_tokens": [)";
  const auto add = [&](std::string_view content, bool special, bool normalized) {
    text += fmt::format(R"({{"content": "{}", "special": {}, "normalized": {}, "lstrip": false,
                            "rstrip": false, "single_word": false}},)",
                        content, special, normalized);
  };
  add("<end>", true, false);
  add("<pad>", true, true);
  add("<think>", false, false);
  text.pop_back();
  text += R"(],
    "normalizer": {"type": "Sequence", "normalizers": [{"type": "NFC"},
      {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}]},
    "decoder": {"type": "Sequence", "decoders": [
      {"type": "Replace", "pattern": {"String": "▁"}, "content": " "}, {"type": "ByteFallback"},
      {"type": "Fuse"}, {"type": "Strip", "content": " ", "start": 1, "stop": 0}]},
    "model": {"type": "BPE", "byte_fallback": true, "merges": ["a b", ["▁", "ab"]], "vocab": {)";
  for (int byte = 0; byte < 256; ++byte) text += fmt::format(R"("<0x{0:02X}>": {0},)", byte);
  return text + R"("▁": 256, "a": 257, "b": 258, "ab": 259, "▁ab": 260,
                   "abababababababababababababababababababab": 261}}})";
}

inline constexpr const char* word_piece_json = R"({
  "normalizer": {"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true,
    "lowercase": true},
  "pre_tokenizer": {"type": "BertPreTokenizer"},
  "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
  "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": true},
  "model": {"unk_token": "[UNK]", "continuing_subword_prefix": "##",
    "max_input_chars_per_word": 100,
    "vocab": {"[UNK]": 0, "[CLS]": 1, "[SEP]": 2, "a": 3, "##b": 4}}})";

// Its one precompiled rule makes b of a.
inline constexpr const char* unigram_json = R"({
  "normalizer": {"type": "Sequence", "normalizers": [{"type": "NFKD"},
    {"type": "Precompiled", "precompiled_charsmap": "DAAAAACAAQBhDQAAAAAAgGIA"},
    {"type": "Strip", "strip_left": true, "strip_right": true},
    {"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": " "}]},
  "model": {"unk_id": 0, "vocab": [["?", 0], ["b", -1.25], ["bb", -2]]}})";

inline const Tokenizer& get() {
  static const Tokenizer tokenizer = Tokenizer::from_json(json(), "small.json");
  return tokenizer;
}

inline std::vector<Token> bytes_of(std::string_view text) {
  std::vector<Token> tokens;
  for (const char byte : text) tokens.push_back(static_cast<unsigned char>(byte));
  return tokens;
}

}  // namespace thinbit::small_tokenizer
