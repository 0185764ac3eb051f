// Jinja's string and number literals. Each function reads the one at `offset` and moves past it.
#pragma once

#include <string_view>

#include "text/jinja/value.h"

namespace thinbit::jinja {

Value read_string(std::string_view source, size_t& offset);
Value read_number(std::string_view source, size_t& offset);

}  // namespace thinbit::jinja
