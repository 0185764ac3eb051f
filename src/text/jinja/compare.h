// Python's equality, order and membership. Dict is implemented beside them, as its keys need them.
#pragma once

#include <compare>

#include "text/jinja/value.h"

namespace thinbit::jinja {

bool equal(const Value& left, const Value& right);

// Throws for types that have no order between them.
std::partial_ordering order(const Value& left, const Value& right);

// `items` in the order of their `keys`. Items with equal keys keep their order.
List sorted_by(const List& items, const List& keys, bool descending);

bool contains(const Value& container, const Value& item);

// Whether it may be the key of a dict.
bool is_hashable(const Value& value);

}  // namespace thinbit::jinja
