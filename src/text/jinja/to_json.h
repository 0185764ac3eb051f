// The tojson filter of transformers: Python's json.dumps, which unlike Jinja's escapes no HTML.
#pragma once

#include "text/jinja/arguments.h"

namespace thinbit::jinja {

// Takes ensure_ascii=false, indent=none, separators=none, sort_keys=false.
Value to_json(const Value& value, Arguments& arguments);

}  // namespace thinbit::jinja
