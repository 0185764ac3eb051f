// Jinja's filters (`value | name`) and tests (`value is name`).
#pragma once

#include <string_view>

#include "text/jinja/arguments.h"

namespace thinbit::jinja {

// Both throw if the name is not supported.
Value apply_filter(std::string_view name, const Value& value, Arguments arguments);
bool apply_test(std::string_view name, const Value& value, Arguments arguments);

// The filters that iterate over their input.
const BuiltinTable& sequence_filters();

}  // namespace thinbit::jinja
