#include "text/jinja/expression_parser.h"

#include <algorithm>

namespace thinbit::jinja {
namespace {

void attach(Expression& parent, Expression operand) {
  require(operand.height < max_syntax_depth, "the syntax is nested more than {} levels deep",
          max_syntax_depth);
  parent.height = std::max(parent.height, operand.height + 1);
  parent.operands.push_back(std::move(operand));
}

}  // namespace

Expression ExpressionParser::node(Form form) const {
  Expression result;
  result.form = form;
  result.line = tokens_.line();
  return result;
}

Expression ExpressionParser::node(Form form, Expression operand) const {
  Expression result = node(form);
  attach(result, std::move(operand));
  return result;
}

Expression ExpressionParser::tuple(Rule element) {
  Expression first = (this->*element)();
  if (!tokens_.at(",")) return first;
  Expression result = node(Form::tuple, std::move(first));
  while (tokens_.accept(",") && !tokens_.at(")") && !tokens_.at("}}") && !tokens_.at("%}")) {
    attach(result, (this->*element)());
  }
  return result;
}

Expression ExpressionParser::target() {
  const Level level = tokens_.nest();
  if (tokens_.accept("(")) {
    Expression targets = tuple(&ExpressionParser::target);
    tokens_.expect(")");
    return targets;
  }
  if (tokens_.peek().kind != TokenKind::name) tokens_.fail_expecting("a name");
  Expression variable = primary();
  require(variable.form == Form::variable, "cannot assign to a constant");
  if (!tokens_.accept(".")) return variable;
  Expression attribute = node(Form::attribute, std::move(variable));
  attribute.name = tokens_.expect_name();
  attribute.value = Value::string(attribute.name);
  return attribute;
}

Expression ExpressionParser::expression() {
  const Level level = tokens_.nest();
  Expression value = disjunction();
  while (tokens_.accept("if")) {
    Expression choice = node(Form::conditional, disjunction());
    attach(choice, std::move(value));
    if (tokens_.accept("else")) attach(choice, expression());
    value = std::move(choice);
  }
  return value;
}

Expression ExpressionParser::logical(Form form, std::string_view word, Rule operand) {
  Expression first = (this->*operand)();
  if (!tokens_.at(word)) return first;
  Expression result = node(form, std::move(first));
  while (tokens_.accept(word)) attach(result, (this->*operand)());
  return result;
}

bool ExpressionParser::accept(Operator operation) {
  if (operation != Operator::not_in) return tokens_.accept(spelling(operation));
  return tokens_.at("in", 1) && tokens_.accept("not") && tokens_.accept("in");
}

Expression ExpressionParser::chain(Form form, std::initializer_list<Operator> operators,
                                   Rule operand) {
  Expression result = node(form);
  result.operands.push_back((this->*operand)());
  while (true) {
    const auto* found = std::find_if(operators.begin(), operators.end(),
                                     [&](Operator operation) { return accept(operation); });
    if (found == operators.end()) break;
    result.operators.push_back(*found);
    attach(result, (this->*operand)());
  }
  if (result.operators.empty()) return std::move(result.operands.front());
  result.height = std::max(result.height, result.operands.front().height + 1);
  return result;
}

Expression ExpressionParser::disjunction() {
  return logical(Form::logical_or, "or", &ExpressionParser::conjunction);
}

Expression ExpressionParser::conjunction() {
  return logical(Form::logical_and, "and", &ExpressionParser::negation);
}

Expression ExpressionParser::negation() {
  if (tokens_.accept("not")) {
    const Level level = tokens_.nest();
    return node(Form::logical_not, negation());
  }
  return chain(Form::comparison,
               {Operator::equal, Operator::not_equal, Operator::less, Operator::less_equal,
                Operator::greater, Operator::greater_equal, Operator::in, Operator::not_in},
               &ExpressionParser::sum);
}

Expression ExpressionParser::sum() {
  return chain(Form::arithmetic, {Operator::add, Operator::subtract},
               &ExpressionParser::concatenation);
}

Expression ExpressionParser::concatenation() {
  return chain(Form::arithmetic, {Operator::concatenate}, &ExpressionParser::product);
}

Expression ExpressionParser::product() {
  return chain(Form::arithmetic,
               {Operator::multiply, Operator::divide, Operator::floor_divide, Operator::modulo},
               &ExpressionParser::power);
}

Expression ExpressionParser::power() {
  return chain(Form::arithmetic, {Operator::power}, &ExpressionParser::filtered);
}

Expression ExpressionParser::filtered() {
  Expression value = signed_operand();
  while (true) {
    if (tokens_.accept("|")) {
      value = filter(std::move(value));
    } else if (tokens_.accept("is")) {
      value = test(std::move(value));
    } else {
      return value;
    }
  }
}

Expression ExpressionParser::signed_operand() {
  if (!tokens_.at("-") && !tokens_.at("+")) return postfix(primary());
  const Level level = tokens_.nest();
  const Form form = tokens_.next().spelling == "-" ? Form::negative : Form::positive;
  return node(form, signed_operand());
}

Expression ExpressionParser::primary() {
  if (tokens_.peek().kind == TokenKind::constant) return constant();
  if (tokens_.accept("[")) return collection(Form::list, "]");
  if (tokens_.accept("{")) return collection(Form::dict, "}");
  if (tokens_.accept("(")) {
    Expression inner = tokens_.at(")") ? node(Form::tuple) : tuple();
    tokens_.expect(")");
    return inner;
  }
  if (tokens_.peek().kind != TokenKind::name) tokens_.fail_expecting("an expression");
  const std::string& name = tokens_.next().spelling;
  Expression result = node(Form::constant);
  if (name == "true" || name == "True" || name == "false" || name == "False") {
    result.value = Value::boolean(name == "true" || name == "True");
  } else if (name != "none" && name != "None") {
    result.form = Form::variable;
    result.name = name;
  }
  return result;
}

Expression ExpressionParser::constant() {
  Value value = tokens_.next().value;
  const auto at_string = [&] {
    return tokens_.peek().kind == TokenKind::constant && tokens_.peek().value.is(Kind::string);
  };
  while (value.is(Kind::string) && at_string()) value.append(tokens_.next().value.text());
  Expression result = node(Form::constant);
  result.value = std::move(value);
  return result;
}

Expression ExpressionParser::collection(Form form, std::string_view closing) {
  Expression result = node(form);
  while (!tokens_.accept(closing)) {
    attach(result, expression());
    if (form == Form::dict) {
      tokens_.expect(":");
      attach(result, expression());
    }
    if (!tokens_.at(closing)) tokens_.expect(",");
  }
  return result;
}

Expression ExpressionParser::postfix(Expression owner) {
  while (true) {
    if (tokens_.at("(")) {
      owner = with_arguments(node(Form::call, std::move(owner)));
    } else if (tokens_.accept("[")) {
      owner = subscript(std::move(owner));
    } else if (!tokens_.accept(".")) {
      return owner;
    } else if (tokens_.peek().value.is(Kind::integer)) {
      owner = node(Form::item, std::move(owner));
      attach(owner, constant());
    } else {
      owner = node(Form::attribute, std::move(owner));
      owner.name = tokens_.expect_name();
    }
  }
}

Expression ExpressionParser::subscript(Expression owner) {
  Expression result = node(Form::item, std::move(owner));
  attach(result, tokens_.at(":") ? node(Form::constant) : expression());
  if (tokens_.at(":")) {
    result.form = Form::slice;
    for (int bound = 0; bound < 2; ++bound) {
      const bool given = tokens_.accept(":") && !tokens_.at(":") && !tokens_.at("]");
      attach(result, given ? expression() : node(Form::constant));
    }
  }
  tokens_.expect("]");
  return result;
}

Expression ExpressionParser::filter(Expression input) {
  Expression result = node(Form::filter, std::move(input));
  result.name = tokens_.expect_name();
  return with_arguments(std::move(result));
}

Expression ExpressionParser::test(Expression input) {
  const bool negated = tokens_.accept("not");
  Expression result = node(Form::test, std::move(input));
  result.name = tokens_.expect_name();
  // One argument needs no parentheses: `x is divisibleby 3`.
  const TokenKind kind = tokens_.peek().kind;
  const bool at_name =
      kind == TokenKind::name && !tokens_.at("else") && !tokens_.at("or") && !tokens_.at("and");
  if (at_name || kind == TokenKind::constant || tokens_.at("[") || tokens_.at("{")) {
    attach(result, postfix(primary()));
  } else {
    result = with_arguments(std::move(result));
  }
  if (negated) return node(Form::logical_not, std::move(result));
  return result;
}

Expression ExpressionParser::with_arguments(Expression call) {
  if (!tokens_.accept("(")) return call;
  while (!tokens_.accept(")")) {
    if (tokens_.at("*") || tokens_.at("**")) {
      const Form form = tokens_.next().spelling == "*" ? Form::unpacked_list : Form::unpacked_dict;
      attach(call, node(form, expression()));
    } else if (tokens_.at("=", 1)) {
      const std::string& name = tokens_.expect_name();
      tokens_.next();
      Expression keyword = node(Form::keyword, expression());
      keyword.value = Value::string(name);
      attach(call, std::move(keyword));
    } else {
      require(call.operands.back().form != Form::keyword,
              "an argument without a name follows one with a name");
      attach(call, expression());
    }
    if (!tokens_.at(")")) tokens_.expect(",");
  }
  return call;
}

}  // namespace thinbit::jinja
