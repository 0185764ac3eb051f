// Checks a chat request and turns it into a template's variables, as apply_chat_template does.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "text/jinja/value.h"

namespace thinbit {

// Always sets messages, tools, documents and add_generation_prompt.
void add_request_variables(jinja::Dict& variables, const nlohmann::ordered_json& request);

}  // namespace thinbit
