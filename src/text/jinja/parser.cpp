#include "text/jinja/parser.h"

#include <algorithm>

#include "text/jinja/expression_parser.h"

namespace thinbit::jinja {
namespace {

class Parser {
 public:
  explicit Parser(TokenStream& tokens) : tokens_(tokens), expressions_(tokens) {}

  // Stops before the name of the first tag in `endings`, or at the end if there are none.
  Block block(std::initializer_list<std::string_view> endings) {
    const Level level = tokens_.nest();
    const int first_line = tokens_.line();
    Block result;
    while (tokens_.peek().kind != TokenKind::end) {
      Statement statement;
      if (tokens_.accept("{%")) {
        const auto is_next = [&](std::string_view name) { return tokens_.at(name); };
        if (std::any_of(endings.begin(), endings.end(), is_next)) return result;
        read_tag(statement);
        tokens_.expect("%}");
      } else if (tokens_.accept("{{")) {
        statement.value = expressions_.tuple();
        tokens_.expect("}}");
      } else {
        statement.value.value = tokens_.next().value;
        statement.value.line = tokens_.line();
      }
      result.statements.push_back(std::move(statement));
    }
    if (endings.size() > 0) {
      fail("the block from line {} has no '{}'", first_line, *endings.begin());
    }
    return result;
  }

 private:
  void read_tag(Statement& statement) {
    const std::string& name = tokens_.expect_name();
    if (name == "if") {
      read_if(statement);
    } else if (name == "for") {
      read_for(statement);
    } else if (name == "set") {
      read_set(statement);
    } else if (name == "macro") {
      read_macro(statement);
    } else if (name == "filter") {
      statement.action = Action::write;
      read_captured(statement, expressions_.filter(expressions_.node(Form::captured)), "endfilter");
    } else if (name == "generation") {  // marks the assistant's part for training
      statement.action = Action::write;
      read_captured(statement, expressions_.node(Form::captured), "endgeneration");
    } else if (name == "break" || name == "continue") {
      require(in_loop_, "'{}' is outside a loop", name);
      statement.action = name == "break" ? Action::break_loop : Action::continue_loop;
    } else if (name.starts_with("end") || name == "else" || name == "elif") {
      fail("the tag '{}' does not belong to the open block", name);
    } else {
      fail("the tag '{}' is not supported", name);
    }
  }

  // Reads the rest of the opening tag, the body, and the name of the tag that ends it.
  const std::string& read_body(Statement& statement,
                               std::initializer_list<std::string_view> endings) {
    tokens_.accept(":");
    tokens_.expect("%}");
    statement.blocks.push_back(block(endings));
    return tokens_.expect_name();
  }

  void read_if(Statement& statement) {
    statement.action = Action::branch;
    std::string_view ending = "elif";
    while (ending == "elif") {
      statement.conditions.push_back(expressions_.tuple(&ExpressionParser::disjunction));
      ending = read_body(statement, {"endif", "elif", "else"});
    }
    if (ending == "else") read_body(statement, {"endif"});
  }

  void read_for(Statement& statement) {
    statement.action = Action::loop;
    statement.target = expressions_.tuple(&ExpressionParser::target);
    tokens_.expect("in");
    statement.value = expressions_.tuple(&ExpressionParser::disjunction);
    if (tokens_.accept("if")) statement.conditions.push_back(expressions_.expression());
    require(!tokens_.accept("recursive"), "recursive loops are not supported");
    const bool was_in_loop = std::exchange(in_loop_, true);
    const std::string& ending = read_body(statement, {"endfor", "else"});
    in_loop_ = was_in_loop;
    if (ending == "else") read_body(statement, {"endfor"});
  }

  void read_set(Statement& statement) {
    statement.action = Action::assign;
    statement.target = expressions_.tuple(&ExpressionParser::target);
    if (tokens_.accept("=")) {
      statement.value = expressions_.tuple();
    } else {
      read_captured(statement, expressions_.node(Form::captured), "endset");
    }
  }

  void read_captured(Statement& statement, Expression value, std::string_view ending) {
    while (tokens_.accept("|")) value = expressions_.filter(std::move(value));
    statement.value = std::move(value);
    read_body(statement, {ending});
  }

  void read_macro(Statement& statement) {
    statement.action = Action::macro;
    statement.target = expressions_.node(Form::variable);
    statement.target.name = tokens_.expect_name();
    tokens_.expect("(");
    while (!tokens_.accept(")")) {
      Parameter& parameter = statement.parameters.emplace_back();
      parameter.name = tokens_.expect_name();
      if (tokens_.accept("=")) parameter.fallback = expressions_.expression();
      if (!tokens_.at(")")) tokens_.expect(",");
    }
    const bool was_in_loop = std::exchange(in_loop_, false);
    read_body(statement, {"endmacro"});
    in_loop_ = was_in_loop;
  }

  TokenStream& tokens_;
  ExpressionParser expressions_;
  bool in_loop_ = false;
};

}  // namespace

Block parse(std::string_view source, int& line) {
  TokenStream tokens(lex(source, line), line);
  return Parser(tokens).block({});
}

}  // namespace thinbit::jinja
