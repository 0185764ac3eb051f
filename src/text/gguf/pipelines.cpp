#include "text/gguf/pipelines.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace thinbit::tokenizing {
namespace {

Json split(const std::string& pattern) {
  return {{"type", "Split"},
          {"pattern", {{"Regex", pattern}}},
          {"behavior", "Isolated"},
          {"invert", false}};
}

Json byte_level(bool splits_as_gpt2) {
  return {{"type", "ByteLevel"}, {"add_prefix_space", false}, {"use_regex", splits_as_gpt2}};
}

Json replace(std::string_view from, std::string_view to) {
  return {{"type", "Replace"}, {"pattern", {{"String", from}}}, {"content", to}};
}

Json sequence(const char* list, const std::vector<Json>& steps) {
  return {{"type", "Sequence"}, {list, steps}};
}

constexpr std::string_view contractions = "(?i:'s|'t|'re|'ve|'m|'ll|'d)";
constexpr std::string_view spaces = R"(\s*[\r\n]+|\s+(?!\S)|\s+)";

// `digits` says how many stay together.
std::vector<Json> by_words(std::string_view digits) {
  return {split(fmt::format(R"({}|[^\r\n\p{{L}}\p{{N}}]?\p{{L}}+|\p{{N}}{})"
                            R"(| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|{})",
                            contractions, digits, spaces)),
          byte_level(false)};
}

// A capital letter begins a word, too.
std::vector<Json> by_case(std::string_view ending, std::string_view digits) {
  return {split(fmt::format(R"({0}{1}*{2}+{3}|{0}{1}+{2}*{3}|\p{{N}}{4})"
                            R"(| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*|{5})",
                            R"([^\r\n\p{L}\p{N}]?)", R"([\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}])",
                            R"([\p{Ll}\p{Lm}\p{Lo}\p{M}])", ending, digits, spaces)),
          byte_level(false)};
}

struct Family {
  std::vector<std::string_view> names;  // in tokenizer.ggml.pre
  std::vector<Json> pre_tokenizer;
  bool nfc = false;
  bool ignore_merges = false;
  bool adds_bos = false;
};

std::vector<Family> families() {
  const Json digits = {{"type", "Digits"}, {"individual_digits", true}};
  return {
      {.names = {"gpt-2", "phi-2", "mellum"}, .pre_tokenizer = {byte_level(true)}},
      {.names = {"smollm", "starcoder", "refact", "minerva-7b"},
       .pre_tokenizer = {digits, byte_level(true)}},
      {.names = {"llama-bpe", "llama3", "llama-v3", "falcon3", "lfm2"},
       .pre_tokenizer = by_words("{1,3}"),
       .ignore_merges = true,
       .adds_bos = true},
      {.names = {"dbrx", "smaug-bpe"}, .pre_tokenizer = by_words("{1,3}")},
      {.names = {"qwen2", "deepseek-r1-qwen"}, .pre_tokenizer = by_words(""), .nfc = true},
      {.names = {"tekken", "pixtral"},
       .pre_tokenizer = by_case("", ""),
       .ignore_merges = true,
       .adds_bos = true},
      {.names = {"gpt-4o", "llama4"},
       .pre_tokenizer = by_case(fmt::format("{}?", contractions), "{1,3}")},
      {.names = {"deepseek-coder"},
       .pre_tokenizer = {split(R"([\r\n])"), split(R"(\s?\p{L}+)"), split(R"(\s?\p{P}+)"),
                         split(R"([\x{4E00}-\x{9FA5}\x{800}-\x{4E00}\x{AC00}-\x{D7FF}]+)"), digits,
                         byte_level(false)}},
  };
}

// Microsoft's file of BitNet b1.58 2B has Llama 3's vocabulary, but does not say so.
bool is_bitnet_with_llama3_tokens(const GgufHeader& header) {
  return header.get<std::string_view>("general.architecture").value_or("").starts_with("bitnet") &&
         header.get<int64_t>("tokenizer.ggml.bos_token_id") == 128000;
}

Family family_of(const GgufHeader& header) {
  const auto name = header.get<std::string_view>("tokenizer.ggml.pre")
                        .value_or(is_bitnet_with_llama3_tokens(header) ? "llama3" : "default");
  require(name != "default",
          "{}: tokenizer.ggml.pre does not say how to split text: convert the model again with a "
          "recent llama.cpp",
          header.path().native());
  std::vector<std::string_view> known;
  for (const Family& family : families()) {
    if (std::ranges::find(family.names, name) != family.names.end()) return family;
    known.insert(known.end(), family.names.begin(), family.names.end());
  }
  fail("{}: tokenizer.ggml.pre '{:.200}' is not supported; thinbit knows {}",
       header.path().native(), name, fmt::join(known, ", "));
}

std::vector<Json> unicode_normalizers(const GgufHeader& header, bool usually_nfc) {
  for (const char* key :
       {"tokenizer.ggml.normalizer.lowercase", "tokenizer.ggml.normalizer.strip_accents"}) {
    require(header.get<bool>(key) != true, "{}: {} is not supported", header.path().native(), key);
  }
  if (!header.get<bool>("tokenizer.ggml.normalizer.nfc").value_or(usually_nfc)) return {};
  return {Json{{"type", "NFC"}}};
}

}  // namespace

Pipeline byte_level_pipeline(const GgufHeader& header) {
  const Family family = family_of(header);
  Json settings = {{"normalizer", sequence("normalizers", unicode_normalizers(header, family.nfc))},
                   {"pre_tokenizer", sequence("pretokenizers", family.pre_tokenizer)},
                   {"model", {{"ignore_merges", family.ignore_merges}}},
                   {"decoder", {{"type", "ByteLevel"}}}};
  return {.settings = std::move(settings), .adds_bos = family.adds_bos};
}

Pipeline sentencepiece_pipeline(const GgufHeader& header) {
  const auto scheme = header.get<std::string_view>("tokenizer.ggml.metaspace.prepend_scheme");
  const bool adds_space =
      header.get<bool>("tokenizer.ggml.add_space_prefix").value_or(true) && scheme != "never";
  Json settings = {{"model", {{"byte_fallback", true}, {"fuse_unk", true}}}};
  std::vector<Json> normalizers = unicode_normalizers(header, false);
  if (adds_space && scheme == "first") {
    settings["pre_tokenizer"] = {
        {"type", "Metaspace"}, {"replacement", "▁"}, {"prepend_scheme", "first"}, {"split", false}};
  } else {
    if (adds_space) normalizers.push_back({{"type", "Prepend"}, {"prepend", "▁"}});
    normalizers.push_back(replace(" ", "▁"));
  }
  settings["normalizer"] = sequence("normalizers", normalizers);
  settings["decoder"] =
      sequence("decoders",
               {replace("▁", " "),
                {{"type", "ByteFallback"}},
                {{"type", "Fuse"}},
                {{"type", "Strip"}, {"content", " "}, {"start", adds_space ? 1 : 0}, {"stop", 0}}});
  // Gemma's runs of spaces are user-defined tokens, which files spell with either character.
  return {.settings = std::move(settings), .adds_bos = true, .normalizes_user_tokens = !adds_space};
}

}  // namespace thinbit::tokenizing
