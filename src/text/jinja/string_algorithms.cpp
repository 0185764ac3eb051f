#include "text/jinja/string_algorithms.h"

#include <algorithm>

#include "base/error.h"
#include "text/jinja/limits.h"

namespace thinbit::jinja {
namespace {

List split_words(const Text& text, int64_t limit) {
  const std::string_view bytes = text.bytes();
  spend(text.length() / 2);
  List words;
  for (size_t begin = skip_spaces(bytes, 0); begin < bytes.size(); --limit) {
    size_t end = limit == 0 ? bytes.size() : begin;
    for (size_t next = end; next < bytes.size() && !is_space(next_character(bytes, next));) {
      end = next;
    }
    words.emplace_back(text.part(begin, end));
    begin = skip_spaces(bytes, end);
  }
  return words;
}

List split_from_right(const Text& text, std::string_view separator, int64_t limit) {
  List pieces;
  size_t end = text.size();
  for (; limit != 0; --limit) {
    const size_t found = find_last(text, separator, end);
    if (found == npos) break;
    pieces.emplace_back(text.part(found + separator.size(), end));
    end = found;
  }
  pieces.emplace_back(text.part(0, end));
  std::reverse(pieces.begin(), pieces.end());
  return pieces;
}

}  // namespace

Value string_like(const Value& original, Text text) {
  return original.is_markup() ? Value::markup(std::move(text)) : Value(std::move(text));
}

Text strip(const Text& text, const Value& characters, Side side) {
  const std::string_view bytes = text.bytes();
  const auto is_stripped = [&](size_t offset) {
    spend(1);
    size_t end = offset;
    const char32_t character = next_character(bytes, end);
    if (characters.is(Kind::none)) return is_space(character);
    return characters.text().find(bytes.substr(offset, end - offset)) != npos;
  };
  size_t begin = 0;
  size_t end = bytes.size();
  while (side != Side::right && begin < end && is_stripped(begin)) next_character(bytes, begin);
  for (size_t last = end; side != Side::left && begin < end; end = last) {
    previous_character(bytes, last);
    if (!is_stripped(last)) break;
  }
  return text.part(begin, end);
}

size_t find_last(const Text& text, std::string_view needle, size_t end) {
  for (; end >= needle.size(); --end) {
    spend_bytes(needle.size());
    if (text.bytes().substr(0, end).ends_with(needle)) return end - needle.size();
  }
  return npos;
}

List split(const Text& text, const Value& separator, int64_t limit, Side side) {
  limit = std::max<int64_t>(limit, -1);
  if (separator.is(Kind::none)) {
    require(side == Side::left || limit < 0, "rsplit at white space with a limit is not supported");
    return split_words(text, limit);
  }
  const std::string_view mark = separator.text().bytes();
  require(!mark.empty(), "cannot split at an empty separator");
  if (side == Side::right) return split_from_right(text, mark, limit);
  List pieces;
  size_t begin = 0;
  for (; limit != 0; --limit) {
    const size_t found = text.find(mark, begin);
    if (found == npos) break;
    pieces.emplace_back(text.part(begin, found));
    begin = found + mark.size();
  }
  pieces.emplace_back(text.part(begin, text.size()));
  return pieces;
}

List split_lines(const Text& text, bool keep_ends) {
  const std::string_view bytes = text.bytes();
  spend(text.length() / 4);
  List lines;
  size_t begin = 0;
  for (size_t next = 0; next < bytes.size();) {
    const size_t end = next;
    if (!is_line_break(next_character(bytes, next))) continue;
    if (bytes.substr(end, 2) == "\r\n") ++next;
    lines.emplace_back(text.part(begin, keep_ends ? next : end));
    begin = next;
  }
  if (begin < bytes.size()) lines.emplace_back(text.part(begin, bytes.size()));
  return lines;
}

Text join(const List& strings, const Text& separator) {
  spend(strings.size());
  Text result;
  for (size_t i = 0; i < strings.size(); ++i) {
    if (i > 0) result.append(separator);
    result.append(strings[i].text());
  }
  return result;
}

Text replace(const Text& text, std::string_view old, const Text& replacement, int64_t limit) {
  Text result;
  size_t copied = 0;
  size_t from = 0;
  for (limit = std::max<int64_t>(limit, -1); limit != 0; --limit) {
    const size_t found = text.find(old, from);
    if (found == npos) break;
    result.append(text, copied, found);
    result.append(replacement);
    from = copied = found + old.size();
    if (found == text.size()) break;
    if (old.empty()) next_character(text.bytes(), from);
  }
  result.append(text, copied, text.size());
  return result;
}

Text change_case(const Text& text, Case target) {
  bool in_word = false;
  return text.rewritten([&](std::string& out, char32_t character, size_t offset) {
    append_in_case(out, text.bytes(), offset, in_word ? Case::lower : target);
    in_word = target == Case::title && is_cased(character);
  });
}

Text capitalize(const Text& text) {
  return text.rewritten([&](std::string& out, char32_t, size_t offset) {
    append_in_case(out, text.bytes(), offset, offset == 0 ? Case::title : Case::lower);
  });
}

Text escape_html(const Text& text) {
  return text.rewritten([](std::string& out, char32_t character, size_t) {
    if (character == '&') {
      out += "&amp;";
    } else if (character == '<' || character == '>') {
      out += character == '<' ? "&lt;" : "&gt;";
    } else if (character == '"' || character == '\'') {
      out += character == '"' ? "&#34;" : "&#39;";
    } else {
      append_character(out, character);
    }
  });
}

}  // namespace thinbit::jinja
