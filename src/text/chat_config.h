// Finds a model's chat templates and named special tokens in its files, as transformers does.
#pragma once

#include <map>
#include <string>

#include "base/documents.h"

namespace thinbit {

struct TemplateSource {
  std::string text;
  std::string place;  // for errors
};

struct ChatConfig {
  std::map<std::string, TemplateSource> templates;    // by name: "default", "tool_use"...
  std::map<std::string, std::string> special_tokens;  // "bos_token" and so on
};

ChatConfig read_chat_config(const Documents& documents);

}  // namespace thinbit
