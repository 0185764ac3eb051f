// Runs a template's statements.
#pragma once

#include "text/jinja/syntax.h"

namespace thinbit::jinja {

// `line` follows the interpreter, so that it places any error.
Text interpret(const Block& root, const Dict& variables, int& line);

}  // namespace thinbit::jinja
