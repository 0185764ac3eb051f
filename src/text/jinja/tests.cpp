#include "base/error.h"
#include "text/jinja/compare.h"
#include "text/jinja/filters.h"
#include "text/jinja/operators.h"

namespace thinbit::jinja {
namespace {

template <Kind kind>
Value kind_test(const Value& value, Arguments& /*arguments*/) {
  return Value::boolean(value.is(kind));
}

template <bool (*holds)(const Value&)>
Value plain_test(const Value& value, Arguments& /*arguments*/) {
  return Value::boolean(holds(value));
}

template <Operator operation>
Value operator_test(const Value& value, Arguments& arguments) {
  return apply(operation, value, arguments.take("other"));
}

bool leaves(const Value& value, const Value& divisor, int64_t remainder) {
  return equal(apply(Operator::modulo, value, divisor), Value::integer(remainder));
}

bool is_defined(const Value& value) { return !value.is(Kind::undefined); }
bool is_true(const Value& value) { return value.is(Kind::boolean) && value.truth(); }
bool is_false(const Value& value) { return value.is(Kind::boolean) && !value.truth(); }
bool is_number(const Value& value) { return value.is_number(); }
bool is_escaped(const Value& value) { return value.is_markup(); }
bool is_odd(const Value& value) { return leaves(value, Value::integer(2), 1); }
bool is_even(const Value& value) { return leaves(value, Value::integer(2), 0); }

// Jinja only asks for a length and items, which undefined and dicts have too.
bool is_sequence(const Value& value) {
  return value.is_indexed() || value.is(Kind::dict) || value.is(Kind::undefined);
}

bool is_iterable(const Value& value) {
  return is_sequence(value) || value.has_items() || value.type_name() == "loop";
}

bool is_callable(const Value& value) {
  return value.is(Kind::undefined) || (value.is(Kind::object) && value.type_name() != "namespace");
}

Value same_test(const Value& value, Arguments& arguments) {
  const Value other = arguments.take("other");
  const bool alike = value.kind() == other.kind() && equal(value, other);
  require(!alike || value.is(Kind::none) || value.is(Kind::boolean),
          "'sameas' is supported only for none, true and false");
  return Value::boolean(alike);
}

Value divisible_test(const Value& value, Arguments& arguments) {
  return Value::boolean(leaves(value, arguments.take("num"), 0));
}

const BuiltinTable& tests() {
  static const BuiltinTable table = {
      {"undefined", kind_test<Kind::undefined>},
      {"none", kind_test<Kind::none>},
      {"boolean", kind_test<Kind::boolean>},
      {"integer", kind_test<Kind::integer>},
      {"float", kind_test<Kind::real>},
      {"string", kind_test<Kind::string>},
      {"mapping", kind_test<Kind::dict>},
      {"defined", plain_test<is_defined>},
      {"true", plain_test<is_true>},
      {"false", plain_test<is_false>},
      {"number", plain_test<is_number>},
      {"escaped", plain_test<is_escaped>},
      {"odd", plain_test<is_odd>},
      {"even", plain_test<is_even>},
      {"sequence", plain_test<is_sequence>},
      {"iterable", plain_test<is_iterable>},
      {"callable", plain_test<is_callable>},
      {"sameas", same_test},
      {"divisibleby", divisible_test},
      {"in", operator_test<Operator::in>},
      {"==", operator_test<Operator::equal>},
      {"eq", operator_test<Operator::equal>},
      {"equalto", operator_test<Operator::equal>},
      {"!=", operator_test<Operator::not_equal>},
      {"ne", operator_test<Operator::not_equal>},
      {"<", operator_test<Operator::less>},
      {"lt", operator_test<Operator::less>},
      {"lessthan", operator_test<Operator::less>},
      {"<=", operator_test<Operator::less_equal>},
      {"le", operator_test<Operator::less_equal>},
      {">", operator_test<Operator::greater>},
      {"gt", operator_test<Operator::greater>},
      {"greaterthan", operator_test<Operator::greater>},
      {">=", operator_test<Operator::greater_equal>},
      {"ge", operator_test<Operator::greater_equal>},
  };
  return table;
}

}  // namespace

bool apply_test(std::string_view name, const Value& value, Arguments arguments) {
  const Builtin test = find_builtin(tests(), name);
  if (test == nullptr) fail("the test '{}' is not supported", name);
  const bool result = test(value, arguments).truth();
  arguments.require_all_taken(name);
  return result;
}

}  // namespace thinbit::jinja
