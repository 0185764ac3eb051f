#include "text/jinja/interpreter.h"

#include "base/error.h"
#include "text/jinja/evaluator.h"
#include "text/jinja/loop.h"
#include "text/jinja/print.h"

namespace thinbit::jinja {
namespace {

enum class Flow : uint8_t { onward, break_loop, continue_loop };

using ScopePointer = std::shared_ptr<Scope>;

class Interpreter {
 public:
  Interpreter(const Dict& variables, int& line) : evaluator_(variables, line) {}

  // Runs a block that is a scope of its own.
  Flow run_scope(const Block& block, const ScopePointer& scope, Text& out) {
    for (const std::string& name : block.hidden) scope->set(name, Value::undefined(name));
    return run(block, scope, out);
  }

  Value call_macro(const Statement& macro, size_t closure, Arguments& arguments) {
    const auto scope = std::make_shared<Scope>(closures_[closure]);
    std::vector<const Parameter*> missing;
    for (const Parameter& parameter : macro.parameters) {
      std::optional<Value> given = arguments.take_if_given(parameter.name);
      if (!given) missing.push_back(&parameter);
      scope->set(parameter.name, given ? std::move(*given) : Value::undefined(parameter.name));
    }
    arguments.require_all_taken(macro.target.name);
    for (const Parameter* parameter : missing) {
      if (const auto& fallback = parameter->fallback) {
        scope->set(parameter->name, evaluator_.evaluate(*fallback, *scope));
      }
    }
    Text out;
    run_scope(macro.blocks[0], scope, out);
    return Value(std::move(out));
  }

 private:
  Flow run(const Block& block, const ScopePointer& scope, Text& out) {
    const Level level = evaluator_.nest();
    for (const Statement& statement : block.statements) {
      if (const Flow flow = run(statement, scope, out); flow != Flow::onward) return flow;
    }
    return Flow::onward;
  }

  Flow run(const Statement& statement, const ScopePointer& scope, Text& out) {
    switch (statement.action) {
      case Action::print:
        print(out, evaluator_.evaluate(statement.value, *scope));
        break;
      case Action::branch:
        return run_branch(statement, scope, out);
      case Action::loop:
        return run_loop(statement, scope, out);
      case Action::assign:
      case Action::write:
        if (!statement.blocks.empty()) return run_captured(statement, scope, out);
        run_assignment(statement, *scope);
        break;
      case Action::macro:
        define_macro(statement, scope);
        break;
      case Action::break_loop:
        return Flow::break_loop;
      case Action::continue_loop:
        return Flow::continue_loop;
    }
    return Flow::onward;
  }

  Flow run_branch(const Statement& statement, const ScopePointer& scope, Text& out) {
    size_t chosen = 0;
    while (chosen < statement.conditions.size() &&
           !evaluator_.evaluate(statement.conditions[chosen], *scope).truth()) {
      ++chosen;
    }
    if (chosen == statement.blocks.size()) return Flow::onward;
    return run(statement.blocks[chosen], scope, out);
  }

  Flow run_loop(const Statement& statement, const ScopePointer& scope, Text& out) {
    Loop::Condition condition;
    if (!statement.conditions.empty()) {
      condition = [&](const Value& item) {
        Scope trial(scope);
        assign(statement.target, item, trial);
        return evaluator_.evaluate(statement.conditions[0], trial).truth();
      };
    }
    const auto loop = std::make_shared<Loop>(evaluator_.evaluate(statement.value, *scope).iterate(),
                                             std::move(condition));
    const Value loop_value(loop);
    // Jinja runs the else block unless some pass reached the end of the body.
    bool completed_pass = false;
    while (std::optional<Value> item = loop->next()) {
      const auto pass = std::make_shared<Scope>(scope);
      assign(statement.target, std::move(*item), *pass);
      pass->set("loop", loop_value);
      const Flow flow = run_scope(statement.blocks[0], pass, out);
      if (flow == Flow::break_loop) break;
      completed_pass = completed_pass || flow == Flow::onward;
    }
    loop->finish();
    if (completed_pass || statement.blocks.size() == 1) return Flow::onward;
    return run_scope(statement.blocks[1], std::make_shared<Scope>(scope), out);
  }

  Flow run_captured(const Statement& statement, const ScopePointer& scope, Text& out) {
    const auto inner = std::make_shared<Scope>(scope);
    Text captured;
    const Flow flow = run_scope(statement.blocks[0], inner, captured);
    if (flow != Flow::onward) return flow;
    inner->set(captured_name, Value(std::move(captured)));
    Value value = evaluator_.evaluate(statement.value, *inner);
    if (statement.action == Action::write) {
      out.append(value.text());
    } else {
      assign(statement.target, std::move(value), *scope);
    }
    return Flow::onward;
  }

  void run_assignment(const Statement& statement, Scope& scope) {
    if (statement.value.form != Form::arithmetic || statement.target.form == Form::tuple) {
      assign(statement.target, evaluator_.evaluate(statement.value, scope), scope);
      return;
    }
    // Letting go of the old value first lets `ns.text = ns.text + more` append in place.
    List operands = evaluator_.operands(statement.value, scope);
    assign(statement.target, Value(), scope);
    assign(statement.target, evaluator_.combine(statement.value, std::move(operands)), scope);
  }

  void assign(const Expression& target, Value value, Scope& scope) {
    if (target.form == Form::variable) {
      scope.set(target.name, std::move(value));
    } else if (target.form == Form::attribute) {
      const Value owner = evaluator_.evaluate(target.operands[0], scope);
      if (owner.type_name() != "namespace") owner.fail_expecting("a namespace to assign to");
      static_cast<Namespace&>(owner.object()).set(target.value, std::move(value));
    } else {
      const Value parts = value.iterate();
      require(parts.length() == target.operands.size(), "cannot unpack {} values into {} names",
              parts.length(), target.operands.size());
      for (size_t i = 0; i < parts.length(); ++i) {
        assign(target.operands[i], parts.items()[i], scope);
      }
    }
  }

  void define_macro(const Statement& statement, const ScopePointer& scope);

  Evaluator evaluator_;
  // A scope holds its macros, so they cannot own it in turn.
  std::vector<ScopePointer> closures_;
};

class Macro : public Object {
 public:
  Macro(Interpreter& interpreter, const Statement& definition, size_t closure)
      : interpreter_(interpreter), definition_(definition), closure_(closure) {}

  std::string_view type_name() const override { return "macro"; }

  Value attribute(std::string_view name) override {
    fail("the attribute '{}' of a macro is not supported", name);
  }

  Value call(Arguments& arguments) override {
    return interpreter_.call_macro(definition_, closure_, arguments);
  }

 private:
  Interpreter& interpreter_;
  const Statement& definition_;
  size_t closure_;
};

void Interpreter::define_macro(const Statement& statement, const ScopePointer& scope) {
  spend_bytes(4 * sizeof(Scope));
  scope->set(statement.target.name,
             Value(std::make_shared<Macro>(*this, statement, closures_.size())));
  closures_.push_back(scope);
}

}  // namespace

Text interpret(const Block& root, const Dict& variables, int& line) {
  const StepBudget budget;
  Text out;
  Interpreter(variables, line).run_scope(root, std::make_shared<Scope>(nullptr), out);
  return out;
}

}  // namespace thinbit::jinja
