#include "text/jinja/filters.h"

#include <charconv>
#include <cmath>

#include "base/error.h"
#include "text/jinja/limits.h"
#include "text/jinja/operators.h"
#include "text/jinja/print.h"
#include "text/jinja/string_algorithms.h"
#include "text/jinja/to_json.h"

namespace thinbit::jinja {
namespace {

Value default_filter(const Value& value, Arguments& arguments) {
  const Value fallback = arguments.take("default_value", Value(Text()));
  const bool replaces_false = arguments.take_flag("boolean");
  return value.is(Kind::undefined) || (replaces_false && !value.truth()) ? fallback : value;
}

Value length_filter(const Value& value, Arguments& /*arguments*/) {
  return Value::natural(value.length());
}

Value escape_filter(const Value& value, Arguments& /*arguments*/) {
  return value.is_markup() ? value : Value::markup(escape_html(printed(value)));
}

Value trim_filter(const Value& value, Arguments& arguments) {
  return string_like(value,
                     strip(to_string(value).text(), arguments.take("chars", Value()), Side::both));
}

template <Case target>
Value case_filter(const Value& value, Arguments& /*arguments*/) {
  return string_like(value, change_case(to_string(value).text(), target));
}

// Unlike str.title(), this starts a word only after white space, a hyphen or an opening bracket.
Value title_filter(const Value& value, Arguments& /*arguments*/) {
  const Text text = printed(value);
  size_t word_tail = 0;
  bool in_word = false;
  return Value(text.rewritten([&](std::string& out, char32_t character, size_t offset) {
    if (in_word) {
      append_in_case(out, text.bytes().substr(word_tail), offset - word_tail, Case::lower);
    } else {
      append_in_case(out, text.bytes(), offset, Case::upper);
      word_tail = offset;
      next_character(text.bytes(), word_tail);
    }
    in_word = !is_space(character) && !std::u32string_view(U"-({[<").contains(character);
  }));
}

Value replace_filter(const Value& value, Arguments& arguments) {
  const Text old = printed(arguments.take("old"));
  const Text replacement = printed(arguments.take("new"));
  const Value count = arguments.take("count", Value());
  return Value(replace(to_string(value).text(), old.bytes(), replacement,
                       count.is(Kind::none) ? -1 : count.to_integer()));
}

Value indent_filter(const Value& value, Arguments& arguments) {
  Value margin = arguments.take("width", Value::integer(4));
  if (!margin.is(Kind::string)) margin = apply(Operator::multiply, Value::string(" "), margin);
  const bool first = arguments.take_flag("first");
  const bool blank = arguments.take_flag("blank");
  require(!margin.is_markup(), "indenting with a string marked safe is not supported");
  Text text = value.text();
  text.append("\n");
  const List lines = split_lines(text, false);
  Text out;
  for (size_t i = 0; i < lines.size(); ++i) {
    if (i > 0) out.append("\n");
    if (i == 0 ? first : blank || lines[i].truth()) out.append(margin.text());
    out.append(lines[i].text());
  }
  return string_like(value, std::move(out));
}

Value format_filter(const Value& value, Arguments& arguments) {
  return apply(Operator::modulo, to_string(value), Value(arguments.take_positional(), Kind::tuple));
}

// The number that Python's int() or else float() reads in a string, or none.
Value parse_number(const Text& text) {
  const Text stripped = strip(text, Value(), Side::both);
  const std::string_view bytes = stripped.bytes();
  spend(bytes.size() / 4);
  std::string digits;
  for (size_t next = 0; next < bytes.size();) {
    const size_t at = next;
    const char32_t character = next_character(bytes, next);
    if (character == '(') return {};  // from_chars would accept "nan(1)"
    require(character < 0x80 || !is_decimal(character), "non-ASCII digits are not supported");
    const bool groups_digits = character == '_' && at > 0 && next < bytes.size() &&
                               is_ascii_digit(bytes[at - 1]) && is_ascii_digit(bytes[next]);
    if (!groups_digits) digits += bytes[at];
  }
  const char* begin =
      digits.data() + (digits.starts_with('+') && !digits.starts_with("+-") ? 1 : 0);
  const char* end = digits.data() + digits.size();
  int64_t integer = 0;
  const auto as_integer = std::from_chars(begin, end, integer);
  if (as_integer.ptr == end && as_integer.ec == std::errc() && integer != 0) {
    return Value::integer(integer);
  }
  double real = 0;
  const auto as_real = std::from_chars(begin, end, real);
  if (as_real.ptr != end || as_real.ec == std::errc::invalid_argument) return {};
  require(as_real.ec == std::errc(), "the number {} is out of range", digits);
  return Value::real(real);
}

Value number_in(const Value& value) {
  value.require_defined();
  return value.is(Kind::string) ? parse_number(value.text()) : value;
}

Value int_filter(const Value& value, Arguments& arguments) {
  Value fallback = arguments.take("default", Value::integer(0));
  const Value number = number_in(value);
  if (number.is_integral()) return Value::integer(number.to_integer());
  if (!number.is(Kind::real) || !std::isfinite(number.to_real())) return fallback;
  require(std::abs(number.to_real()) < 0x1p63, "integers past 64 bits are not supported");
  return Value::integer(static_cast<int64_t>(number.to_real()));
}

Value float_filter(const Value& value, Arguments& arguments) {
  const Value fallback = arguments.take("default", Value::real(0));
  const Value number = number_in(value);
  return number.is_number() ? Value::real(number.to_real()) : fallback;
}

Value round_filter(const Value& value, Arguments& arguments) {
  const int64_t precision = arguments.take_integer("precision", 0);
  require(precision >= 0 && precision <= 20, "round supports 0 to 20 digits");
  if (value.is_integral()) return Value::integer(value.to_integer());
  // Printing rounds the exact binary value, as Python does; scaling by a power of ten would not.
  const Value rounded = parse_number(Text(fmt::format("{:.{}f}", value.to_real(), precision)));
  return Value::real(rounded.to_real());
}

Value abs_filter(const Value& value, Arguments& /*arguments*/) {
  if (!value.is_integral()) return Value::real(std::abs(value.to_real()));
  return value.number() < 0 ? negate(value) : Value::integer(value.to_integer());
}

const BuiltinTable& scalar_filters() {
  static const BuiltinTable table = {
      {"default", default_filter},
      {"d", default_filter},
      {"length", length_filter},
      {"count", length_filter},
      {"escape", escape_filter},
      {"e", escape_filter},
      {"trim", trim_filter},
      {"lower", case_filter<Case::lower>},
      {"upper", case_filter<Case::upper>},
      {"title", title_filter},
      {"replace", replace_filter},
      {"indent", indent_filter},
      {"format", format_filter},
      {"int", int_filter},
      {"float", float_filter},
      {"round", round_filter},
      {"abs", abs_filter},
      {"tojson", to_json},
      {"string", [](const Value& value, Arguments&) { return to_string(value); }},
      {"safe", [](const Value& value, Arguments&) { return Value::markup(printed(value)); }},
      {"capitalize", [](const Value& value,
                        Arguments&) { return string_like(value, capitalize(printed(value))); }},
  };
  return table;
}

}  // namespace

Value apply_filter(std::string_view name, const Value& value, Arguments arguments) {
  Builtin filter = find_builtin(scalar_filters(), name);
  if (filter == nullptr) filter = find_builtin(sequence_filters(), name);
  if (filter == nullptr) fail("the filter '{}' is not supported", name);
  Value result = filter(value, arguments);
  arguments.require_all_taken(name);
  return result;
}

}  // namespace thinbit::jinja
