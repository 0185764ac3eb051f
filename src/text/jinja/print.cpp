#include "text/jinja/print.h"

#include <array>
#include <charconv>
#include <cmath>

#include "base/error.h"
#include "text/jinja/characters.h"

namespace thinbit::jinja {
namespace {

void append_escaped(std::string& out, char32_t character, char32_t quote) {
  const auto code = static_cast<uint32_t>(character);
  if (const size_t index = std::u32string_view(U"\n\r\t").find(character); index != npos) {
    out += {'\\', "nrt"[index]};
  } else if (is_printable(character)) {
    if (character == quote || character == '\\') out += '\\';
    append_character(out, character);
  } else if (code < 0x100) {
    out += fmt::format("\\x{:02x}", code);
  } else {
    out += code < 0x10000 ? fmt::format("\\u{:04x}", code) : fmt::format("\\U{:08x}", code);
  }
}

void represent_text(Text& out, const Text& text) {
  const std::string_view quote = text.find("'") != npos && text.find("\"") == npos ? "\"" : "'";
  out.append(quote);
  out.append(text.rewritten([&](std::string& escaped, char32_t character, size_t) {
    append_escaped(escaped, character, static_cast<char32_t>(quote[0]));
  }));
  out.append(quote);
}

void represent(Text& out, const Value& value) {
  if (value.is(Kind::undefined)) {
    out.append("Undefined");
  } else if (value.is(Kind::string)) {
    if (value.is_markup()) out.append("Markup(");
    represent_text(out, value.text());
    if (value.is_markup()) out.append(")");
  } else {
    print(out, value);
  }
}

void print_items(Text& out, const List& items, std::string_view open, std::string_view close) {
  out.append(open);
  for (size_t i = 0; i < items.size(); ++i) {
    if (i > 0) out.append(", ");
    represent(out, items[i]);
  }
  out.append(close);
}

void print_dict(Text& out, const Dict& dict) {
  out.append("{");
  std::string_view separator;
  for (const auto& [key, value] : dict.entries()) {
    out.append(std::exchange(separator, ", "));
    represent(out, key);
    out.append(": ");
    represent(out, value);
  }
  out.append("}");
}

std::string integer_digits(const Value& value) {
  const long double number = value.number();
  return number < 0 ? std::to_string(static_cast<int64_t>(number))
                    : std::to_string(static_cast<uint64_t>(number));
}

}  // namespace

std::string float_digits(double number) {
  if (std::isnan(number)) return "nan";
  const double size = std::abs(number);
  const bool fixed = size == 0 || (size >= 1e-4 && size < 1e16);
  std::array<char, 32> buffer{};
  const auto result =
      std::to_chars(buffer.data(), buffer.data() + buffer.size(), number,
                    fixed ? std::chars_format::fixed : std::chars_format::scientific);
  const std::string digits(buffer.data(), result.ptr);
  return fixed && !digits.contains('.') ? digits + ".0" : digits;
}

void print(Text& out, const Value& value) {
  switch (value.kind()) {
    case Kind::undefined:
      return;
    case Kind::none:
      return out.append("None");
    case Kind::boolean:
      return out.append(value.truth() ? "True" : "False");
    case Kind::integer:
      return out.append(integer_digits(value));
    case Kind::real:
      return out.append(float_digits(value.to_real()));
    case Kind::string:
      return out.append(value.text());
    case Kind::list:
      return print_items(out, value.items(), "[", "]");
    case Kind::tuple:
      return print_items(out, value.items(), "(", value.length() == 1 ? ",)" : ")");
    case Kind::dict_keys:
    case Kind::dict_values:
    case Kind::dict_items:
      out.append(value.type_name());
      return print_items(out, value.items(), "([", "])");
    case Kind::dict:
      return print_dict(out, value.dict());
    default:
      fail("printing a {} is not supported", value.type_name());
  }
}

Text printed(const Value& value) {
  Text text;
  print(text, value);
  return text;
}

Value to_string(const Value& value) {
  return value.is(Kind::string) ? value : Value(printed(value));
}

Text format_percent(const Text& pattern, const Value& values) {
  const Value list = values.is(Kind::tuple) ? values : Value(List{values});
  Text out;
  size_t used = 0;
  size_t copied = 0;
  for (size_t at = pattern.find("%"); at != npos; at = pattern.find("%", copied)) {
    const std::string_view field = pattern.bytes().substr(at, 2);
    out.append(pattern, copied, field == "%%" ? at + 1 : at);
    copied = at + field.size();
    if (field == "%%") continue;
    require(field == "%s" || field == "%r" || field == "%d",
            "formats other than %s, %r, %d and %% are not supported");
    require(used < list.length(), "the format needs more values");
    const Value& value = list.items()[used++];
    (field == "%r" ? represent : print)(out,
                                        field == "%d" ? Value::integer(value.to_integer()) : value);
  }
  require(used == list.length(), "the format leaves values unused");
  out.append(pattern, copied, pattern.size());
  return out;
}

Text format_braces(const Text& pattern, Arguments& arguments) {
  Dict fields = arguments.take_named();
  const List positional = arguments.take_positional();
  for (size_t i = 0; i < positional.size(); ++i) fields.set(std::to_string(i), positional[i]);
  const std::string_view bytes = pattern.bytes();
  Text out;
  size_t counted = 0;
  size_t copied = 0;
  for (size_t at = bytes.find_first_of("{}"); at != npos; at = bytes.find_first_of("{}", copied)) {
    const bool doubled = at + 1 < bytes.size() && bytes[at + 1] == bytes[at];
    out.append(pattern, copied, doubled ? at + 1 : at);
    copied = at + 2;
    if (doubled) continue;
    const size_t close = bytes.find('}', at);
    require(close != npos && close != at, "the format has an unmatched brace");
    const std::string_view name = bytes.substr(at + 1, close - at - 1);
    const Value* value = name.empty() ? fields.find(std::to_string(counted++)) : fields.find(name);
    if (value == nullptr) fail("the format field {{{}}} has no value or is not supported", name);
    print(out, *value);
    copied = close + 1;
  }
  out.append(pattern, copied, pattern.size());
  return out;
}

}  // namespace thinbit::jinja
