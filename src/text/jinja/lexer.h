// Cuts a template into tokens, applying Jinja's white-space rules with trim_blocks and
// lstrip_blocks on. Comments leave no token, and a raw block is plain text.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "text/jinja/value.h"

namespace thinbit::jinja {

enum class TokenKind : uint8_t {
  text,
  symbol,  // an operator, a bracket, or one of {{ }} {% %}
  name,
  constant,
  end,
};

struct Token {
  TokenKind kind;
  int line;
  std::string spelling;  // as errors quote it
  Value value;           // of text and constants
};

// The last token is the end. `line` follows the lexer, so that it places any error.
std::vector<Token> lex(std::string_view source, int& line);

}  // namespace thinbit::jinja
