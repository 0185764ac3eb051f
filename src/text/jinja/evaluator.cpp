#include "text/jinja/evaluator.h"

#include "base/error.h"
#include "text/jinja/access.h"
#include "text/jinja/filters.h"

namespace thinbit::jinja {
namespace {

Value make_dict(List keys_and_values) {
  Dict dict;
  for (size_t i = 0; i < keys_and_values.size(); i += 2) {
    dict.set(std::move(keys_and_values[i]), std::move(keys_and_values[i + 1]));
  }
  return Value(std::move(dict));
}

}  // namespace

Value Evaluator::evaluate(const Expression& expression, const Scope& scope) {
  line_ = expression.line;
  spend(1);
  const Level level = nest();
  switch (expression.form) {
    case Form::constant:
      return expression.value;
    case Form::variable:
      return variable(expression.name, scope);
    case Form::captured:
      return variable(captured_name, scope);
    case Form::call:
    case Form::filter:
    case Form::test:
      return call(expression, scope);
    case Form::logical_and:
    case Form::logical_or:
      return logical(expression, scope);
    case Form::comparison:
      return comparison(expression, scope);
    case Form::conditional:
      return conditional(expression, scope);
    default:
      return strict(expression, operands(expression, scope));
  }
}

List Evaluator::operands(const Expression& expression, const Scope& scope) {
  List values;
  values.reserve(expression.operands.size());
  for (const Expression& operand : expression.operands) values.push_back(evaluate(operand, scope));
  return values;
}

Value Evaluator::combine(const Expression& chain, List operands) {
  Value result = std::move(operands[0]);
  for (size_t i = 1; i < operands.size(); ++i) {
    line_ = chain.operands[i].line;
    result = apply(chain.operators[i - 1], std::move(result), operands[i]);
  }
  return result;
}

Value Evaluator::strict(const Expression& expression, List operands) {
  line_ = expression.line;
  switch (expression.form) {
    case Form::list:
      return Value(std::move(operands));
    case Form::tuple:
      return Value(std::move(operands), Kind::tuple);
    case Form::dict:
      return make_dict(std::move(operands));
    case Form::attribute:
      return get_attribute(operands[0], expression.name);
    case Form::item:
      return get_item(operands[0], operands[1]);
    case Form::slice:
      return get_slice(operands[0], operands[1], operands[2], operands[3]);
    case Form::negative:
      return negate(operands[0]);
    case Form::positive:
      return negate(negate(operands[0]));
    case Form::logical_not:
      return Value::boolean(!operands[0].truth());
    default:
      return combine(expression, std::move(operands));
  }
}

Value Evaluator::variable(std::string_view name, const Scope& scope) const {
  const Value* value = scope.find(name);
  if (value == nullptr) value = variables_.find(name);
  if (value == nullptr) value = globals_.find(name);
  if (value != nullptr) return *value;
  // Jinja would define these, so undefined would be a different result.
  require(name != "varargs" && name != "kwargs" && name != "self", "'{}' is not supported", name);
  return Value::undefined(name);
}

Value Evaluator::call(const Expression& expression, const Scope& scope) {
  const Value first = evaluate(expression.operands[0], scope);
  Arguments arguments;
  for (size_t i = 1; i < expression.operands.size(); ++i) {
    const Expression& argument = expression.operands[i];
    if (argument.form == Form::keyword) {
      arguments.add(argument.value, evaluate(argument.operands[0], scope));
    } else if (argument.form == Form::unpacked_list) {
      const Value list = evaluate(argument.operands[0], scope).iterate();
      spend_bytes(list.length() * sizeof(Value));
      for (const Value& item : list.items()) arguments.add(item);
    } else if (argument.form == Form::unpacked_dict) {
      const Value dict = evaluate(argument.operands[0], scope);
      spend_bytes(dict.length() * sizeof(Dict::Entry));
      for (const auto& [name, value] : dict.dict().entries()) arguments.add(name, value);
    } else {
      arguments.add(evaluate(argument, scope));
    }
  }
  line_ = expression.line;
  if (expression.form == Form::call) return first.object().call(arguments);
  if (expression.form == Form::filter) {
    return apply_filter(expression.name, first, std::move(arguments));
  }
  return Value::boolean(apply_test(expression.name, first, std::move(arguments)));
}

Value Evaluator::logical(const Expression& chain, const Scope& scope) {
  Value value;
  for (const Expression& operand : chain.operands) {
    value = evaluate(operand, scope);
    if (value.truth() == (chain.form == Form::logical_or)) break;
  }
  return value;
}

Value Evaluator::comparison(const Expression& chain, const Scope& scope) {
  Value left = evaluate(chain.operands[0], scope);
  for (size_t i = 1; i < chain.operands.size(); ++i) {
    Value right = evaluate(chain.operands[i], scope);
    if (!apply(chain.operators[i - 1], left, right).truth()) return Value::boolean(false);
    left = std::move(right);
  }
  return Value::boolean(true);
}

Value Evaluator::conditional(const Expression& expression, const Scope& scope) {
  const size_t chosen = evaluate(expression.operands[0], scope).truth() ? 1 : 2;
  if (chosen == expression.operands.size()) return Value::undefined("an inline if without else");
  return evaluate(expression.operands[chosen], scope);
}

}  // namespace thinbit::jinja
