// The tree of a parsed template.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "text/jinja/operators.h"
#include "text/jinja/value.h"

namespace thinbit::jinja {

enum class Form : uint8_t {
  constant,  // value
  variable,  // name
  list,      // the items
  tuple,
  dict,       // key, value, key, value...
  attribute,  // owner; name, which a target has as its value too
  item,       // owner, key
  slice,      // owner, start, stop, step
  call,       // function, arguments...
  filter,     // input, arguments...; name
  test,
  keyword,        // an argument; its name is the value
  unpacked_list,  // *operand, as an argument
  unpacked_dict,  // **operand
  captured,       // what the body of a set or filter block wrote
  negative,       // the operand
  positive,
  logical_not,
  // A chain is one node, with an operator between each two operands, so its length is no depth.
  logical_and,
  logical_or,
  arithmetic,
  comparison,
  conditional,  // condition, value, and perhaps the other value
};

struct Expression {
  Form form = Form::constant;
  int line = 0;
  int height = 1;
  std::string name;
  Value value;
  std::vector<Expression> operands;
  std::vector<Operator> operators;
};

struct Statement;

struct Block {
  std::vector<Statement> statements;
  // If the block is a scope: the names that start undefined in it. See scopes.h.
  std::vector<std::string> hidden;
};

enum class Action : uint8_t {
  print,   // value
  branch,  // conditions, with a block for each and perhaps one for else
  loop,    // target, value, perhaps a condition; the body, and perhaps a block for else
  assign,  // target, value; a block if the value is captured
  write,   // value, made from the captured block
  macro,   // target, parameters; the body
  break_loop,
  continue_loop,
};

struct Parameter {
  std::string name;
  std::optional<Expression> fallback;
};

struct Statement {
  Action action = Action::print;
  Expression target;
  Expression value;
  std::vector<Expression> conditions;
  std::vector<Parameter> parameters;
  std::vector<Block> blocks;
};

}  // namespace thinbit::jinja
