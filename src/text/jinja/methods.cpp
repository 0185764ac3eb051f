#include "text/jinja/methods.h"

#include <algorithm>

#include "base/error.h"
#include "text/jinja/arguments.h"
#include "text/jinja/compare.h"
#include "text/jinja/limits.h"
#include "text/jinja/print.h"
#include "text/jinja/string_algorithms.h"

namespace thinbit::jinja {
namespace {

template <Side side>
Value strip_method(const Value& self, Arguments& arguments) {
  return Value(strip(self.text(), arguments.take("chars", Value()), side));
}

template <Side side>
Value split_method(const Value& self, Arguments& arguments) {
  const Value separator = arguments.take("sep", Value());
  return Value(split(self.text(), separator, arguments.take_integer("maxsplit", -1), side));
}

template <Case target>
Value case_method(const Value& self, Arguments& /*arguments*/) {
  return Value(change_case(self.text(), target));
}

bool has_affix(const Text& text, const Text& affix, Side side) {
  spend_bytes(affix.size());
  return side == Side::left ? text.bytes().starts_with(affix.bytes())
                            : text.bytes().ends_with(affix.bytes());
}

template <Side side>
Value has_affix_method(const Value& self, Arguments& arguments) {
  const Value given = arguments.take("affix");
  const Value affixes = given.is(Kind::tuple) ? given : Value(List{given});
  for (const Value& affix : affixes.items()) {
    spend(1);
    if (has_affix(self.text(), affix.text(), side)) return Value::boolean(true);
  }
  return Value::boolean(false);
}

template <Side side>
Value remove_affix_method(const Value& self, Arguments& arguments) {
  const Value affix = arguments.take("affix");
  const Text& text = self.text();
  if (!has_affix(text, affix.text(), side)) return self;
  const size_t size = affix.text().size();
  return Value(side == Side::left ? text.part(size, text.size())
                                  : text.part(0, text.size() - size));
}

template <Side side, bool must_find>
Value find_method_of_string(const Value& self, Arguments& arguments) {
  const Value sought = arguments.take("sub");
  const Text& text = self.text();
  const std::string_view needle = sought.text().bytes();
  const size_t offset =
      side == Side::left ? text.find(needle) : find_last(text, needle, text.size());
  if (offset != std::string_view::npos) return Value::natural(text.part(0, offset).length());
  require(!must_find, "index() did not find the substring");
  return Value::integer(-1);
}

template <bool (*belongs)(char32_t)>
Value all_characters_method(const Value& self, Arguments& /*arguments*/) {
  const std::string_view bytes = self.text().bytes();
  for (size_t offset = 0; offset < bytes.size(); spend(1)) {
    if (!belongs(next_character(bytes, offset))) return Value::boolean(false);
  }
  return Value::boolean(!bytes.empty());
}

Value replace_method(const Value& self, Arguments& arguments) {
  const Value old = arguments.take("old");
  const Value replacement = arguments.take("new");
  return Value(replace(self.text(), old.text().bytes(), replacement.text(),
                       arguments.take_integer("count", -1)));
}

Value count_substrings(const Value& self, Arguments& arguments) {
  const Value sought = arguments.take("sub");
  if (sought.text().empty()) return Value::natural(self.length() + 1);
  return Value::natural(split(self.text(), sought, -1, Side::left).size() - 1);
}

const BuiltinTable& string_methods() {
  static const BuiltinTable table = {
      {"strip", strip_method<Side::both>},
      {"lstrip", strip_method<Side::left>},
      {"rstrip", strip_method<Side::right>},
      {"split", split_method<Side::left>},
      {"rsplit", split_method<Side::right>},
      {"lower", case_method<Case::lower>},
      {"upper", case_method<Case::upper>},
      {"title", case_method<Case::title>},
      {"startswith", has_affix_method<Side::left>},
      {"endswith", has_affix_method<Side::right>},
      {"removeprefix", remove_affix_method<Side::left>},
      {"removesuffix", remove_affix_method<Side::right>},
      {"find", find_method_of_string<Side::left, false>},
      {"rfind", find_method_of_string<Side::right, false>},
      {"index", find_method_of_string<Side::left, true>},
      {"rindex", find_method_of_string<Side::right, true>},
      {"isspace", all_characters_method<is_space>},
      {"isalpha", all_characters_method<is_letter>},
      {"replace", replace_method},
      {"count", count_substrings},
      {"capitalize", [](const Value& self, Arguments&) { return Value(capitalize(self.text())); }},
      {"format", [](const Value& self,
                    Arguments& arguments) { return Value(format_braces(self.text(), arguments)); }},
      {"join",
       [](const Value& self, Arguments& arguments) {
         return Value(join(arguments.take("iterable").iterate().items(), self.text()));
       }},
      {"splitlines",
       [](const Value& self, Arguments& arguments) {
         return Value(split_lines(self.text(), arguments.take_flag("keepends")));
       }},
  };
  return table;
}

Value count_items(const Value& self, Arguments& arguments) {
  const Value sought = arguments.take("value");
  return Value::integer(std::count_if(self.items().begin(), self.items().end(),
                                      [&](const Value& item) { return equal(item, sought); }));
}

Value index_of_item(const Value& self, Arguments& arguments) {
  const Value sought = arguments.take("value");
  for (size_t i = 0; i < self.length(); ++i) {
    if (equal(self.items()[i], sought)) return Value::natural(i);
  }
  fail("index() did not find the item");
}

Value copy_method(const Value& self, Arguments& /*arguments*/) { return self; }

template <Kind kind>
Value view_method(const Value& self, Arguments& /*arguments*/) {
  return Value(self.dict().view(kind), kind);
}

Value get_method(const Value& self, Arguments& arguments) {
  const Value* found = self.dict().find(arguments.take("key"));
  const Value fallback = arguments.take("default", Value());
  return found != nullptr ? *found : fallback;
}

// `names` has a space on each side of every name.
bool is_among(std::string_view name, std::string_view names) {
  if (name.empty() || name.contains(' ')) return false;
  for (size_t at = names.find(name); at != std::string_view::npos; at = names.find(name, at + 1)) {
    if (names[at - 1] == ' ' && names[at + name.size()] == ' ') return true;
  }
  return false;
}

Builtin supported_method(const Value& self, std::string_view name) {
  static const BuiltinTable dict_methods = {{"get", get_method},
                                            {"keys", view_method<Kind::dict_keys>},
                                            {"values", view_method<Kind::dict_values>},
                                            {"items", view_method<Kind::dict_items>},
                                            {"copy", copy_method}};
  static const BuiltinTable sequence_methods = {{"count", count_items}, {"index", index_of_item}};
  if (self.is(Kind::string)) return find_builtin(string_methods(), name);
  if (self.is(Kind::dict)) return find_builtin(dict_methods, name);
  if (self.is(Kind::list) && name == "copy") return copy_method;
  return self.is_indexed() ? find_builtin(sequence_methods, name) : nullptr;
}

}  // namespace

std::optional<Value> find_method(const Value& self, std::string_view name) {
  if (const Builtin method = supported_method(self, name)) {
    require(!self.is_markup(), "{}() of a string marked safe is not supported", name);
    return bind_builtin(name, method, self);
  }
  if ((self.is(Kind::dict) && is_among(name, " clear pop popitem setdefault update ")) ||
      (self.is(Kind::list) &&
       is_among(name, " append clear extend insert pop remove reverse sort "))) {
    return Value::undefined(
        fmt::format("{} (templates may not change a {})", name, self.type_name()));
  }
  if ((self.is(Kind::dict) && name == "fromkeys") ||
      (self.is(Kind::string) &&
       is_among(name,
                " casefold center encode expandtabs format_map isalnum isascii isdecimal isdigit "
                "isidentifier islower isnumeric isprintable istitle isupper ljust maketrans "
                "partition rjust rpartition swapcase translate zfill "))) {
    return bind_builtin(name, nullptr, self);
  }
  const bool is_field = (self.is_number() && is_among(name, " real imag numerator denominator ")) ||
                        (self.is(Kind::range) && is_among(name, " start stop step "));
  require(!is_field, "the attribute '{}' of a {} is not supported", name, self.type_name());
  return std::nullopt;
}

}  // namespace thinbit::jinja
