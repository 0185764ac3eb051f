// The state of a for loop, which its body sees as `loop`.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "text/jinja/value.h"

namespace thinbit::jinja {

class Loop : public Object {
 public:
  using Condition = std::function<bool(const Value& item)>;

  // Each item meets `condition`, if there is one, as late as possible: the body may change the
  // namespace that it reads.
  Loop(Value list, Condition condition);

  std::optional<Value> next();
  // Drops the condition, which refers to the running statement.
  void finish();

  std::string_view type_name() const override { return "loop"; }
  Value attribute(std::string_view name) override;
  int depth() const override { return list_.depth(); }

 private:
  // Whether at least `count` items are accepted.
  bool reaches(size_t count);
  size_t length();
  const Value& item(size_t index) const { return list_.items()[accepted_[index]]; }

  Value list_;
  Condition condition_;
  std::vector<size_t> accepted_;  // positions in list_
  size_t examined_ = 0;
  size_t visited_ = 0;
  bool finished_ = false;
};

}  // namespace thinbit::jinja
