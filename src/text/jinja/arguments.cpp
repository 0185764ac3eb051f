#include "text/jinja/arguments.h"

#include <algorithm>

#include "base/error.h"
#include "text/jinja/limits.h"

namespace thinbit::jinja {
namespace {

class BoundBuiltin : public Object {
 public:
  BoundBuiltin(std::string_view name, Builtin builtin, Value self)
      : name_(name), builtin_(builtin), self_(std::move(self)) {}

  std::string_view type_name() const override { return "function"; }
  int depth() const override { return self_.depth(); }

  Value attribute(std::string_view name) override {
    require(name != "fromkeys", "{}.fromkeys is not supported", name_);
    return Value::undefined(name);
  }

  Value call(Arguments& arguments) override {
    require(builtin_ != nullptr, "{}() is not supported", name_);
    Value result = builtin_(self_, arguments);
    arguments.require_all_taken(name_);
    return result;
  }

 private:
  std::string name_;
  Builtin builtin_;
  Value self_;
};

}  // namespace

void Arguments::add(Value name, Value value) {
  if (!name.is(Kind::string)) name.fail_expecting("the name of an argument");
  named_.emplace_back(std::move(name), std::move(value));
}

Arguments Arguments::copy() const {
  spend(1 + positional_.size() + named_.size());
  return *this;
}

std::optional<Value> Arguments::take_if_given(std::string_view name) {
  if (has_positional()) return std::move(positional_[taken_++]);
  spend(named_.size());
  const auto found = std::find_if(named_.begin(), named_.end(), [&](const auto& entry) {
    return entry.first.text().bytes() == name;
  });
  if (found == named_.end()) return std::nullopt;
  Value value = std::move(found->second);
  named_.erase(found);
  return value;
}

Value Arguments::take(std::string_view name) {
  std::optional<Value> value = take_if_given(name);
  if (!value) fail("the argument '{}' is missing", name);
  return std::move(*value);
}

Value Arguments::take(std::string_view name, Value fallback) {
  return take_if_given(name).value_or(std::move(fallback));
}

int64_t Arguments::take_integer(std::string_view name, int64_t fallback) {
  return take(name, Value::integer(fallback)).to_integer();
}

List Arguments::take_positional() {
  List rest;
  while (has_positional()) rest.push_back(std::move(positional_[taken_++]));
  return rest;
}

Dict Arguments::take_named() {
  Dict rest;
  for (auto& [name, value] : named_) rest.set(name, std::move(value));
  named_.clear();
  return rest;
}

Arguments Arguments::take_rest() { return std::exchange(*this, Arguments()); }

void Arguments::require_all_taken(std::string_view callee) const {
  require(!has_positional(), "'{}' was given more arguments than are supported", callee);
  if (named_.empty()) return;
  fail("'{}' does not take the argument '{}'", callee, named_.front().first.text().bytes());
}

Builtin find_builtin(const BuiltinTable& table, std::string_view name) {
  const auto found = table.find(name);
  return found == table.end() ? nullptr : found->second;
}

Value bind_builtin(std::string_view name, Builtin builtin, Value self) {
  return Value(std::make_shared<BoundBuiltin>(name, builtin, std::move(self)));
}

}  // namespace thinbit::jinja
