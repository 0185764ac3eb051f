// a.b, a[b] and a[b:c:d]. As in Jinja, the first two fall back on each other, and give undefined
// for what is missing.
#pragma once

#include <string_view>

#include "text/jinja/value.h"

namespace thinbit::jinja {

// Prefers a method: `schema.items` is the dict's method even if it has the key "items".
Value get_attribute(const Value& owner, std::string_view name);

// Prefers an item. Strings count in code points.
Value get_item(const Value& owner, const Value& key);

// A bound that is left out is none.
Value get_slice(const Value& owner, const Value& start, const Value& stop, const Value& step);

}  // namespace thinbit::jinja
