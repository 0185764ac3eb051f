// The arguments of one call. The callee takes its parameters in order, each given by position or
// by name, and the caller then checks that none is left over.
#pragma once

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "text/jinja/value.h"

namespace thinbit::jinja {

class Arguments {
 public:
  void add(Value value) { positional_.push_back(std::move(value)); }
  void add(Value name, Value value);

  // For one of many calls with the same arguments. Unlike plain copying, it counts as work.
  Arguments copy() const;

  bool has_positional() const { return taken_ < positional_.size(); }

  std::optional<Value> take_if_given(std::string_view name);
  Value take(std::string_view name);
  Value take(std::string_view name, Value fallback);
  bool take_flag(std::string_view name) { return take(name, Value()).truth(); }
  int64_t take_integer(std::string_view name, int64_t fallback);

  // Python's *args, **kwargs, and both together.
  List take_positional();
  Dict take_named();
  Arguments take_rest();

  void require_all_taken(std::string_view callee) const;

 private:
  List positional_;
  size_t taken_ = 0;
  std::vector<Dict::Entry> named_;
};

// A filter, test or method, applied to `self`.
using Builtin = Value (*)(const Value& self, Arguments& arguments);
using BuiltinTable = std::unordered_map<std::string_view, Builtin>;

// Null if the table lacks the name.
Builtin find_builtin(const BuiltinTable& table, std::string_view name);

// A function value that applies `builtin` to `self`. It refuses calls if `builtin` is null.
Value bind_builtin(std::string_view name, Builtin builtin, Value self);

}  // namespace thinbit::jinja
