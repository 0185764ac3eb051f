#include "text/gguf/tokens.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/error.h"
#include "text/tokenizer/unicode.h"
#include "text/tokenizer/vocabulary.h"

namespace thinbit::tokenizing {
namespace {

// A file has room for only a few of a model's end tokens, so llama.cpp knows the others by name.
constexpr auto end_spellings = std::to_array<std::string_view>(
    {"</s>", "<EOT>", "_<EOT>", "[EOT]", "[EOS]", "<eos>", "<end_of_turn>", "<end_of_utterance>",
     "<|end|>", "<|endoftext|>", "<|end_of_text|>", "<|eot|>", "<|eot_id|>", "<|eom_id|>",
     "<|im_end|>", "<｜end▁of▁sentence｜>",
     // These end the filling of a gap in code.
     "<PAD>", "[PAD]", "<REPO>", "<reponame>", "<fim-pad>", "<fim_pad>", "<fim-repo>",
     "<|fim_pad|>", "<|fim_repo|>", "<|repo_name|>", "<|file_sep|>"});

bool is_named_end(std::string_view spelling, TokenType type) {
  if (!spelling.ends_with('>') && !spelling.ends_with(']')) return false;
  // In Gemma and Qwen it is an HTML tag.
  if (spelling == "</s>" && type != TokenType::control) return false;
  return std::ranges::find(end_spellings, spelling) != end_spellings.end();
}

std::vector<TokenType> read_types(const GgufHeader& header, size_t count) {
  std::vector<TokenType> types;
  for (const int64_t type : header.list<int64_t>("tokenizer.ggml.token_type")) {
    require(type >= 0 && type <= static_cast<int64_t>(TokenType::byte),
            "{}: tokenizer.ggml.token_type has the unknown type {}", header.path().native(), type);
    types.push_back(static_cast<TokenType>(type));
  }
  require(types.empty() || types.size() >= count,
          "{}: tokenizer.ggml.token_type has {} entries for {} tokens", header.path().native(),
          types.size(), count);
  types.resize(count, TokenType::normal);
  return types;
}

std::string_view model_of(const GgufHeader& header) {
  return header.get<std::string_view>("tokenizer.ggml.model").value_or("none");
}

}  // namespace

bool has_vocabulary(const GgufHeader& header) {
  return model_of(header) != "none" && model_of(header) != "no_vocab";
}

bool is_sentencepiece(const GgufHeader& header) {
  const std::string_view model = model_of(header);
  require(model == "llama" || model == "gpt2",
          "{}: tokenizer.ggml.model '{:.200}' is not supported; thinbit reads gpt2 and llama",
          header.path().native(), model);
  return model == "llama";
}

GgufTokens::GgufTokens(const GgufHeader& header)
    : header_(header),
      spellings_(header.list<std::string_view>("tokenizer.ggml.tokens")),
      types_(read_types(header, spellings_.size())) {
  require(!spellings_.empty() && spellings_.size() <= max_token + 1,
          "{}: tokenizer.ggml.tokens must hold from 1 to {} tokens", header.path().native(),
          max_token + 1);
  for (Token token = 0; token < count(); ++token) {
    if (spellings_[token].empty()) types_[token] = TokenType::unused;
    if (!is_named_end(spellings_[token], types_[token])) continue;
    named_end_tokens_.push_back(token);
    types_[token] = TokenType::control;  // Older converters left some as text.
  }
}

std::string_view GgufTokens::text(Token token) const {
  require(valid_utf8_length(spellings_[token]) == spellings_[token].size(),
          "{}: token {} of tokenizer.ggml.tokens is not UTF-8", header_.path().native(), token);
  return spellings_[token];
}

std::optional<Token> GgufTokens::with_role(std::string_view role) const {
  constexpr std::array sentencepiece_roles = {"unknown", "bos", "eos"};  // by id
  const std::string key = fmt::format("tokenizer.ggml.{}_token_id", role);
  std::optional<int64_t> id = header_.get<int64_t>(key);
  const auto usual = std::ranges::find(sentencepiece_roles, role);
  if (!id && usual != sentencepiece_roles.end() && is_sentencepiece(header_)) {
    id = usual - sentencepiece_roles.begin();
  }
  if (!id || id == -1 || id == UINT32_MAX) return std::nullopt;
  // Fine-tuned models often name a padding token that they never added.
  if (role == "padding" && *id >= count()) return std::nullopt;
  require(*id >= 0 && *id < count(), "{}: {} is {}, but there are {} tokens",
          header_.path().native(), key, *id, count());
  return static_cast<Token>(*id);
}

std::vector<Token> GgufTokens::end_tokens() const {
  std::set<Token> tokens(named_end_tokens_.begin(), named_end_tokens_.end());
  for (const char* role : {"eos", "eot", "eom", "fim_pad", "fim_rep", "fim_sep"}) {
    if (const auto token = with_role(role)) tokens.insert(*token);
  }
  return {tokens.begin(), tokens.end()};
}

}  // namespace thinbit::tokenizing
