// The tokens of a GGUF file, and those among them that have a role.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "formats/gguf_header.h"
#include "text/tokenizer.h"

namespace thinbit::tokenizing {

// The values of tokenizer.ggml.token_type.
enum class TokenType : uint8_t { undefined, normal, unknown, control, user_defined, unused, byte };

bool has_vocabulary(const GgufHeader& header);
bool is_sentencepiece(const GgufHeader& header);

// The header must outlive this.
class GgufTokens {
 public:
  explicit GgufTokens(const GgufHeader& header);

  Token count() const { return static_cast<Token>(spellings_.size()); }
  std::string_view spelling(Token token) const { return spellings_[token]; }
  // The spelling, checked to be UTF-8.
  std::string_view text(Token token) const;
  TokenType type(Token token) const { return types_[token]; }

  // The token that tokenizer.ggml.ROLE_token_id names, such as "bos".
  std::optional<Token> with_role(std::string_view role) const;
  // Those that end a generation, in order.
  std::vector<Token> end_tokens() const;

 private:
  const GgufHeader& header_;
  std::vector<std::string_view> spellings_;
  std::vector<TokenType> types_;
  std::vector<Token> named_end_tokens_;
};

}  // namespace thinbit::tokenizing
