// Parses expressions by recursive descent, with Jinja's precedence, which is not Python's: ~ binds
// tighter than +, a sign tighter than **, and a filter or test tighter than any binary operator.
#pragma once

#include <initializer_list>

#include "text/jinja/syntax.h"
#include "text/jinja/token_stream.h"

namespace thinbit::jinja {

class ExpressionParser {
 public:
  using Rule = Expression (ExpressionParser::*)();

  explicit ExpressionParser(TokenStream& tokens) : tokens_(tokens) {}

  Expression expression();
  // An expression without `if`.
  Expression disjunction();
  // A name, a namespace's attribute, or targets in parentheses.
  Expression target();
  // One `element`, or a tuple if there are commas.
  Expression tuple(Rule element = &ExpressionParser::expression);
  // The filter whose name is next, applied to `input`.
  Expression filter(Expression input);

  // A node on the current line.
  Expression node(Form form) const;

 private:
  Expression node(Form form, Expression operand) const;
  Expression logical(Form form, std::string_view word, Rule operand);
  Expression chain(Form form, std::initializer_list<Operator> operators, Rule operand);
  bool accept(Operator operation);

  Expression conjunction();
  Expression negation();
  Expression sum();
  Expression concatenation();
  Expression product();
  Expression power();
  Expression filtered();
  Expression signed_operand();
  Expression primary();
  Expression constant();
  Expression collection(Form form, std::string_view closing);
  Expression postfix(Expression owner);
  Expression subscript(Expression owner);
  Expression test(Expression input);
  Expression with_arguments(Expression call);

  TokenStream& tokens_;
};

}  // namespace thinbit::jinja
