// Python's str() and repr(), and the string formatting that is built on them.
#pragma once

#include <string>

#include "text/jinja/arguments.h"
#include "text/jinja/value.h"

namespace thinbit::jinja {

void print(Text& out, const Value& value);
Text printed(const Value& value);
// A string, markup included, is returned as it is.
Value to_string(const Value& value);

// The shortest digits that read back as the same number.
std::string float_digits(double number);

// `pattern % values`, with %s, %r, %d and %%.
Text format_percent(const Text& pattern, const Value& values);
// `pattern.format(...)`, with {}, {0} and {name}.
Text format_braces(const Text& pattern, Arguments& arguments);

}  // namespace thinbit::jinja
