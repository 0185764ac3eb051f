// Parses a template's tags into blocks of statements.
#pragma once

#include <string_view>

#include "text/jinja/syntax.h"

namespace thinbit::jinja {

// `line` follows the parser, so that it places any error.
Block parse(std::string_view source, int& line);

}  // namespace thinbit::jinja
