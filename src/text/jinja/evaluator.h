// Computes the values of expressions.
#pragma once

#include "text/jinja/arguments.h"
#include "text/jinja/globals.h"
#include "text/jinja/limits.h"
#include "text/jinja/scopes.h"
#include "text/jinja/syntax.h"

namespace thinbit::jinja {

// The name under which a scope holds what its block wrote. No template can spell it.
inline constexpr std::string_view captured_name = "(captured)";

class Evaluator {
 public:
  // `line` follows the evaluation, so that it places any error.
  Evaluator(const Dict& variables, int& line) : variables_(variables), line_(line) {}

  Value evaluate(const Expression& expression, const Scope& scope);

  // The two halves of evaluating an arithmetic chain.
  List operands(const Expression& expression, const Scope& scope);
  Value combine(const Expression& chain, List operands);

  Level nest() { return {depth_, max_evaluation_depth, "macros and blocks are nested"}; }

 private:
  Value variable(std::string_view name, const Scope& scope) const;
  Value call(const Expression& expression, const Scope& scope);
  Value logical(const Expression& chain, const Scope& scope);
  Value comparison(const Expression& chain, const Scope& scope);
  Value conditional(const Expression& expression, const Scope& scope);
  // The forms that need all of their operands.
  Value strict(const Expression& expression, List operands);

  std::deque<Dict> namespace_store_;
  Dict globals_ = make_globals(namespace_store_);
  const Dict& variables_;
  int& line_;
  int depth_ = 0;
};

}  // namespace thinbit::jinja
