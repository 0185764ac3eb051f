#include "text/jinja/scopes.h"

#include <unordered_set>

#include "text/jinja/limits.h"

namespace thinbit::jinja {
namespace {

// The names that one scope mentions outside its inner scopes.
class Mentions {
 public:
  explicit Mentions(const Mentions* parent) : parent_(parent) {}

  void analyse(Block& scope) {
    visit(scope, &scope.hidden);
    for (Statement* statement : nested_) {
      for (Block& block : statement->blocks) {
        Mentions inner(this);
        if (statement->action == Action::loop && &block == statement->blocks.data()) {
          inner.read(statement->target);
        }
        for (const Parameter& parameter : statement->parameters) {
          inner.names_.insert(parameter.name);
          if (parameter.fallback) inner.read(*parameter.fallback);
        }
        inner.analyse(block);
      }
    }
  }

 private:
  bool has(std::string_view name) const {
    return names_.contains(name) || (parent_ != nullptr && parent_->has(name));
  }

  void read(const Expression& expression) {
    if (expression.form == Form::variable) names_.insert(expression.name);
    for (const Expression& operand : expression.operands) read(operand);
  }

  void write(const Expression& target, std::vector<std::string>* hidden) {
    if (target.form == Form::tuple) {
      for (const Expression& operand : target.operands) write(operand, hidden);
    } else if (target.form == Form::variable && hidden != nullptr && !has(target.name)) {
      hidden->push_back(target.name);
    }
    read(target);
  }

  // `hidden` is null inside a branch.
  void visit(Block& block, std::vector<std::string>* hidden) {
    for (Statement& statement : block.statements) {
      read(statement.value);
      if (statement.action == Action::branch) {
        for (const Expression& condition : statement.conditions) read(condition);
        for (Block& branch : statement.blocks) visit(branch, nullptr);
        continue;
      }
      if (statement.action != Action::loop) write(statement.target, hidden);
      if (!statement.blocks.empty()) nested_.push_back(&statement);
    }
  }

  const Mentions* parent_;
  std::unordered_set<std::string_view> names_;
  std::vector<Statement*> nested_;
};

}  // namespace

void find_hidden_names(Block& root) { Mentions(nullptr).analyse(root); }

const Value* Scope::find(std::string_view name) const {
  for (const Scope* scope = this; scope != nullptr; scope = scope->parent_.get()) {
    spend(name.size() / bytes_per_step);
    const auto found = scope->variables_.find(name);
    if (found != scope->variables_.end()) return &found->second;
  }
  return nullptr;
}

void Scope::set(std::string_view name, Value value) {
  spend_bytes(sizeof(Value) + name.size());
  variables_.insert_or_assign(name, std::move(value));
}

}  // namespace thinbit::jinja
