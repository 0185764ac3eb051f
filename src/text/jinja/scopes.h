// Variables and their scopes: the template, each pass of a loop, a macro's call, a captured block.
#pragma once

#include <memory>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "text/jinja/syntax.h"

namespace thinbit::jinja {

// Fills in Block::hidden. Jinja binds names when it compiles: if the first thing that a scope does
// with a name is to set it outside any `if`, and no enclosing scope mentions it, then the request's
// variable of that name is hidden from the scope's start, also for loops and macros that run first.
void find_hidden_names(Block& root);

class Scope {
 public:
  explicit Scope(std::shared_ptr<const Scope> parent) : parent_(std::move(parent)) {}

  // Looks in the enclosing scopes too. Null if none has the name.
  const Value* find(std::string_view name) const;
  // `name` must outlive the scope.
  void set(std::string_view name, Value value);

 private:
  std::shared_ptr<const Scope> parent_;
  std::unordered_map<std::string_view, Value> variables_;
};

}  // namespace thinbit::jinja
