#include "text/jinja/lexer.h"

#include <algorithm>

#include "base/error.h"
#include "text/jinja/characters.h"
#include "text/jinja/literals.h"

namespace thinbit::jinja {
namespace {

// Jinja reads CRLF and CR as LF, and drops the last line's end.
std::string normalize_newlines(std::string_view source) {
  std::string result;
  for (size_t i = 0; i < source.size(); ++i) {
    if (source.substr(i, 2) != "\r\n") result += source[i] == '\r' ? '\n' : source[i];
  }
  if (result.ends_with('\n')) result.pop_back();
  return result;
}

bool is_name_character(char32_t character) {
  return character == '_' || is_ascii_digit(character) || is_letter(character);
}

class Lexer {
 public:
  Lexer(std::string_view source, int& line) : source_(source), line_(line) {}

  std::vector<Token> run() {
    for (size_t tag = find_tag(); tag != npos; tag = find_tag()) {
      read_text_and_opening(tag);
      const char type = source_[tag + 1];
      if (type == '#') {
        skip_comment();
      } else if (type == '{') {
        read_tag("{{", "}}");
      } else if (const size_t end = end_of_word("raw", offset_); end != npos) {
        read_raw(end);
      } else {
        read_tag("{%", "%}");
      }
    }
    add_text(source_.substr(offset_));
    add(TokenKind::end, "the end of the template");
    return std::move(tokens_);
  }

 private:
  bool has(size_t offset, std::string_view text) const {
    return offset <= source_.size() && source_.substr(offset).starts_with(text);
  }

  size_t skip_sign(size_t offset) const {
    return has(offset, "-") || has(offset, "+") ? offset + 1 : offset;
  }

  void move_to(size_t offset) {
    line_ +=
        static_cast<int>(std::count(source_.begin() + offset_, source_.begin() + offset, '\n'));
    offset_ = offset;
  }

  void add(TokenKind kind, std::string_view spelling, Value value = Value()) {
    tokens_.push_back({.kind = kind,
                       .line = line_,
                       .spelling = std::string(spelling),
                       .value = std::move(value)});
  }

  void add_text(std::string_view text) {
    if (!text.empty()) add(TokenKind::text, "text", Value::string(text));
  }

  size_t find_tag() const {
    size_t at = source_.find('{', offset_);
    while (at != npos && !has(at, "{{") && !has(at, "{%") && !has(at, "{#")) {
      at = source_.find('{', at + 1);
    }
    return at;
  }

  void read_text_and_opening(size_t tag) {
    std::string_view text = source_.substr(offset_, tag - offset_);
    if (has(tag + 2, "-")) {
      text = text.substr(0, trimmed_size(text));
    } else if (!has(tag + 2, "+") && !has(tag, "{{")) {
      const size_t line_start = text.rfind('\n') + 1;
      const bool starts_line = line_start > 0 || offset_ == 0 || source_[offset_ - 1] == '\n';
      if (starts_line && skip_spaces(text, line_start) == text.size()) {
        text = text.substr(0, line_start);
      }
    }
    add_text(text);
    move_to(skip_sign(tag + 2));
  }

  // Reads `closing` if it is next, with its sign and the white space that it removes.
  bool read_closing(std::string_view closing, bool trims_newline) {
    size_t end = trims_newline || !has(offset_, "+") ? skip_sign(offset_) : offset_;
    if (!has(end, closing)) return false;
    end += closing.size();
    if (has(offset_, "-")) {
      end = skip_spaces(source_, end);
    } else if (trims_newline && !has(offset_, "+") && has(end, "\n")) {
      ++end;
    }
    move_to(end);
    return true;
  }

  void skip_comment() {
    const size_t end = source_.find("#}", offset_);
    require(end != npos, "a comment is not closed");
    move_to(end > offset_ && skip_sign(end - 1) == end ? end - 1 : end);
    read_closing("#}", true);
  }

  // Where the closing starts, if the rest of a block tag is only `word`.
  size_t end_of_word(std::string_view word, size_t offset) const {
    offset = skip_spaces(source_, offset);
    if (!has(offset, word)) return npos;
    offset = skip_spaces(source_, offset + word.size());
    return has(skip_sign(offset), "%}") ? offset : npos;
  }

  void read_raw(size_t closing) {
    move_to(closing);
    require(read_closing("%}", false), "a raw tag cannot end with +");
    for (size_t tag = source_.find("{%", offset_); tag != npos; tag = source_.find("{%", tag + 1)) {
      const size_t end = end_of_word("endraw", skip_sign(tag + 2));
      if (end == npos) continue;
      read_text_and_opening(tag);
      move_to(end);
      read_closing("%}", true);
      return;
    }
    fail("a raw block is not closed");
  }

  void read_tag(std::string_view opening, std::string_view closing) {
    add(TokenKind::symbol, opening);
    const int first_line = line_;
    int open_braces = 0;  // in {{ {'a': {}} }} the first }} closes no tag
    while (true) {
      move_to(skip_spaces(source_, offset_));
      if (offset_ == source_.size()) {
        line_ = first_line;
        fail("'{}' is not closed", opening);
      }
      add(TokenKind::symbol, closing);
      if (open_braces <= 0 && read_closing(closing, closing == "%}")) return;
      tokens_.pop_back();
      open_braces += static_cast<int>(has(offset_, "{")) - static_cast<int>(has(offset_, "}"));
      read_token();
    }
  }

  void read_token() {
    size_t end = offset_;
    const char32_t first = next_character(source_, end);
    TokenKind kind = TokenKind::symbol;
    Value value;
    if (is_ascii_digit(first) || first == '"' || first == '\'') {
      kind = TokenKind::constant;
      end = offset_;
      value = is_ascii_digit(first) ? read_number(source_, end) : read_string(source_, end);
    } else if (is_name_character(first)) {
      kind = TokenKind::name;
      size_t next = end;
      while (next < source_.size() && is_name_character(next_character(source_, next))) end = next;
    } else {
      for (const std::string_view pair : {"//", "**", "==", "!=", "<=", ">="}) {
        if (has(offset_, pair)) ++end;
      }
    }
    add(kind, source_.substr(offset_, end - offset_), std::move(value));
    move_to(end);
  }

  std::string_view source_;
  int& line_;
  size_t offset_ = 0;
  std::vector<Token> tokens_;
};

}  // namespace

std::vector<Token> lex(std::string_view source, int& line) {
  return Lexer(normalize_newlines(source), line).run();
}

}  // namespace thinbit::jinja
