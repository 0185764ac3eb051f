// The methods of Python's strings, lists and dicts.
#pragma once

#include <optional>
#include <string_view>

#include "text/jinja/value.h"

namespace thinbit::jinja {

// The method, bound to `self`, if Python's type has one of that name. Calling one that is not
// supported is an error. One that would change `self` is undefined, as in Jinja's sandbox.
std::optional<Value> find_method(const Value& self, std::string_view name);

}  // namespace thinbit::jinja
