#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "text/jinja/access.h"
#include "text/jinja/compare.h"
#include "text/jinja/filters.h"
#include "text/jinja/limits.h"
#include "text/jinja/operators.h"
#include "text/jinja/print.h"
#include "text/jinja/string_algorithms.h"

namespace thinbit::jinja {
namespace {

List items_of(const Value& value) {
  const Value list = value.iterate();
  spend(list.length());
  return list.items();
}

// The keys in an `attribute` argument: "function.name", "0", 0 or none.
List path_of(const Value& attribute) {
  if (attribute.is(Kind::none)) return {};
  if (!attribute.is(Kind::string)) return {attribute};
  List path = split(attribute.text(), Value::string("."), -1, Side::left);
  for (Value& key : path) {
    const std::string_view name = key.text().bytes();
    uint64_t index = 0;
    const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), index);
    if (error == std::errc() && end == name.data() + name.size()) key = Value::natural(index);
  }
  return path;
}

List pluck(List items, const Value& attribute, const Value& fallback = Value()) {
  for (const Value& key : path_of(attribute)) {
    spend(items.size());
    for (Value& item : items) {
      item = get_item(item, key);
      if (item.is(Kind::undefined) && !fallback.is(Kind::none)) item = fallback;
    }
  }
  return items;
}

List comparison_keys(const List& items, const Value& attribute, bool case_sensitive) {
  List keys = pluck(items, attribute);
  for (Value& key : keys) {
    if (!case_sensitive && key.is(Kind::string)) key = Value(change_case(key.text(), Case::lower));
  }
  return keys;
}

List take_comparison_keys(const List& items, Arguments& arguments) {
  const bool case_sensitive = arguments.take_flag("case_sensitive");
  return comparison_keys(items, arguments.take("attribute", Value()), case_sensitive);
}

Value sort_filter(const Value& value, Arguments& arguments) {
  const bool descending = arguments.take_flag("reverse");
  const bool case_sensitive = arguments.take_flag("case_sensitive");
  const Value attribute = arguments.take("attribute", Value());
  const List items = items_of(value);
  List keys(items.size(), Value(List()));
  for (const Value& name : attribute.is(Kind::string)
                               ? split(attribute.text(), Value::string(","), -1, Side::left)
                               : List{attribute}) {
    const List column = comparison_keys(items, name, case_sensitive);
    for (size_t i = 0; i < keys.size(); ++i) keys[i].append(List{column[i]});
  }
  return Value(sorted_by(items, keys, descending));
}

Value dictsort_filter(const Value& value, Arguments& arguments) {
  const bool case_sensitive = arguments.take_flag("case_sensitive");
  const Value by = arguments.take("by", Value::string("key"));
  const bool by_key = by.text().bytes() == "key";
  require(by_key || by.text().bytes() == "value", "dictsort sorts by 'key' or 'value'");
  const List pairs = value.dict().view(Kind::dict_items);
  const List keys = comparison_keys(pairs, Value::integer(by_key ? 0 : 1), case_sensitive);
  return Value(sorted_by(pairs, keys, arguments.take_flag("reverse")));
}

Value unique_filter(const Value& value, Arguments& arguments) {
  const List items = items_of(value);
  const List keys = take_comparison_keys(items, arguments);
  Dict firsts;
  for (size_t i = 0; i < items.size(); ++i) {
    if (firsts.find(keys[i]) == nullptr) firsts.set(keys[i], items[i]);
  }
  return Value(firsts.view(Kind::dict_values), Kind::generator);
}

template <Operator better>
Value extreme_filter(const Value& value, Arguments& arguments) {
  const List items = items_of(value);
  const List keys = take_comparison_keys(items, arguments);
  if (items.empty()) return Value::undefined("the extreme of an empty sequence");
  size_t best = 0;
  for (size_t i = 1; i < keys.size(); ++i) {
    if (apply(better, keys[i], keys[best]).truth()) best = i;
  }
  return items[best];
}

Value sum_filter(const Value& value, Arguments& arguments) {
  const List terms = pluck(items_of(value), arguments.take("attribute", Value()));
  Value sum = arguments.take("start", Value::integer(0));
  for (const Value& term : terms) sum = apply(Operator::add, std::move(sum), term);
  return sum;
}

Value join_filter(const Value& value, Arguments& arguments) {
  const Text separator = printed(arguments.take("d", Value(Text())));
  List items = pluck(items_of(value), arguments.take("attribute", Value()));
  for (Value& item : items) item = to_string(item);
  return Value(join(items, separator));
}

Value map_filter(const Value& value, Arguments& arguments) {
  Arguments rest = arguments.take_rest();
  if (!value.truth()) return Value(List(), Kind::generator);
  List items = items_of(value);
  if (rest.has_positional()) {
    const Value name = rest.take("filter");
    thread_local int depth = 0;  // the filter may be map again
    const Level level(depth, max_syntax_depth, "map is nested");
    for (Value& item : items) item = apply_filter(name.text().bytes(), item, rest.copy());
  } else {
    const Value attribute = rest.take("attribute");
    items = pluck(std::move(items), attribute, rest.take("default", Value()));
    rest.require_all_taken("map");
  }
  return Value(std::move(items), Kind::generator);
}

template <bool keep, bool by_attribute>
Value select_filter(const Value& value, Arguments& arguments) {
  Arguments rest = arguments.take_rest();
  if (!value.truth()) return Value(List(), Kind::generator);
  const List items = items_of(value);
  const List tested = by_attribute ? pluck(items, rest.take("attribute")) : items;
  const std::optional<Value> test = rest.take_if_given("");
  List chosen;
  for (size_t i = 0; i < items.size(); ++i) {
    const bool passes =
        test ? apply_test(test->text().bytes(), tested[i], rest.copy()) : tested[i].truth();
    if (passes == keep) chosen.push_back(items[i]);
  }
  return Value(std::move(chosen), Kind::generator);
}

Value first_filter(const Value& value, Arguments& /*arguments*/) {
  if (value.is(Kind::string) && !value.is_markup()) return get_item(value, Value::integer(0));
  return get_item(value.iterate(), Value::integer(0));
}

Value last_filter(const Value& value, Arguments& /*arguments*/) {
  if (value.is(Kind::generator)) value.fail_expecting("a list");
  return get_item(value.is_indexed() ? value : value.iterate(), Value::integer(-1));
}

Value reverse_filter(const Value& value, Arguments& /*arguments*/) {
  if (value.is(Kind::string)) return get_slice(value, Value(), Value(), Value::integer(-1));
  List items = items_of(value);
  std::reverse(items.begin(), items.end());
  return Value(std::move(items), value.is(Kind::generator) ? Kind::list : Kind::generator);
}

Value items_filter(const Value& value, Arguments& /*arguments*/) {
  return Value(value.is(Kind::undefined) ? List() : value.dict().view(Kind::dict_items),
               Kind::generator);
}

}  // namespace

const BuiltinTable& sequence_filters() {
  static const BuiltinTable table = {
      {"sort", sort_filter},
      {"dictsort", dictsort_filter},
      {"unique", unique_filter},
      {"min", extreme_filter<Operator::less>},
      {"max", extreme_filter<Operator::greater>},
      {"sum", sum_filter},
      {"join", join_filter},
      {"map", map_filter},
      {"select", select_filter<true, false>},
      {"reject", select_filter<false, false>},
      {"selectattr", select_filter<true, true>},
      {"rejectattr", select_filter<false, true>},
      {"first", first_filter},
      {"last", last_filter},
      {"reverse", reverse_filter},
      {"items", items_filter},
      {"list", [](const Value& value, Arguments&) { return value.iterate(); }},
  };
  return table;
}

}  // namespace thinbit::jinja
