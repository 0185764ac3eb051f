// The parsers' place in the tokens.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "text/jinja/lexer.h"
#include "text/jinja/limits.h"

namespace thinbit::jinja {

class TokenStream {
 public:
  // `line` follows the stream, so that it places any error.
  TokenStream(std::vector<Token> tokens, int& line) : tokens_(std::move(tokens)), line_(line) {}

  const Token& peek() const { return tokens_[position_]; }

  // Whether the symbol or name `spelling` is `ahead` tokens on.
  bool at(std::string_view spelling, size_t ahead = 0) const {
    if (position_ + ahead >= tokens_.size()) return false;
    const Token& token = tokens_[position_ + ahead];
    return token.spelling == spelling && token.kind != TokenKind::text;
  }

  const Token& next() {
    const Token& token = peek();
    line_ = token.line;
    if (token.kind != TokenKind::end) ++position_;
    return token;
  }

  bool accept(std::string_view spelling) {
    if (!at(spelling)) return false;
    next();
    return true;
  }

  void expect(std::string_view spelling) {
    if (!accept(spelling)) fail_expecting(fmt::format("'{}'", spelling));
  }

  const std::string& expect_name() {
    if (peek().kind != TokenKind::name) fail_expecting("a name");
    return next().spelling;
  }

  [[noreturn]] void fail_expecting(std::string_view expected) {
    fail("expected {}, found '{}'", expected, next().spelling);
  }

  // Of the last token that was taken.
  int line() const { return line_; }

  Level nest() { return {depth_, max_syntax_depth, "the syntax is nested"}; }

 private:
  std::vector<Token> tokens_;
  int& line_;
  size_t position_ = 0;
  int depth_ = 0;
};

}  // namespace thinbit::jinja
