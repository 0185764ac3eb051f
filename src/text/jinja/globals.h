// The functions that every template can call, and the namespaces that one of them makes.
#pragma once

#include <deque>
#include <string_view>

#include "text/jinja/value.h"

namespace thinbit::jinja {

// The one mutable value. Namespaces can hold each other, in cycles or long chains, so their
// attributes belong to a store that goes when the rendering ends.
class Namespace : public Object {
 public:
  explicit Namespace(Dict& attributes) : attributes_(attributes) {}

  std::string_view type_name() const override { return "namespace"; }
  Value attribute(std::string_view name) override;
  void set(const Value& name, Value value);

 private:
  Dict& attributes_;
};

// The functions by name, for one rendering.
Dict make_globals(std::deque<Dict>& namespace_store);

}  // namespace thinbit::jinja
