#include "text/jinja/loop.h"

#include "base/error.h"
#include "text/jinja/arguments.h"
#include "text/jinja/limits.h"

namespace thinbit::jinja {
namespace {

Value cycle(const Value& index, Arguments& arguments) {
  const List choices = arguments.take_positional();
  if (choices.empty()) fail("loop.cycle() needs values");
  return choices[static_cast<size_t>(index.to_integer()) % choices.size()];
}

}  // namespace

Loop::Loop(Value list, Condition condition)
    : list_(std::move(list)), condition_(std::move(condition)) {}

bool Loop::reaches(size_t count) {
  while (accepted_.size() < count && examined_ < list_.length()) {
    spend(1);
    const size_t position = examined_++;
    if (!condition_ || condition_(list_.items()[position])) accepted_.push_back(position);
  }
  return accepted_.size() >= count;
}

size_t Loop::length() {
  if (!condition_) return list_.length();
  reaches(SIZE_MAX);
  return accepted_.size();
}

std::optional<Value> Loop::next() {
  if (!reaches(visited_ + 1)) return std::nullopt;
  return item(visited_++);
}

void Loop::finish() {
  condition_ = nullptr;
  finished_ = true;
}

Value Loop::attribute(std::string_view name) {
  require(!finished_, "using 'loop' after its loop is not supported");
  if (name == "index") return Value::natural(visited_);
  if (name == "index0") return Value::natural(visited_ - 1);
  if (name == "first") return Value::boolean(visited_ == 1);
  if (name == "last") return Value::boolean(!reaches(visited_ + 1));
  if (name == "length") return Value::natural(length());
  if (name == "revindex") return Value::natural(length() - visited_ + 1);
  if (name == "revindex0") return Value::natural(length() - visited_);
  if (name == "previtem" && visited_ > 1) return item(visited_ - 2);
  if (name == "nextitem" && reaches(visited_ + 1)) return item(visited_);
  if (name == "depth") return Value::integer(1);
  if (name == "depth0") return Value::integer(0);
  if (name == "cycle") return bind_builtin("loop.cycle", cycle, Value::natural(visited_ - 1));
  if (name == "changed") return bind_builtin("loop.changed", nullptr, Value());
  return Value::undefined(name);
}

}  // namespace thinbit::jinja
