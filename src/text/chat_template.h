// A model's own Jinja chat template, rendered as transformers renders it.
#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "text/tokenizer.h"

namespace thinbit {

struct ChatText {
  std::string text;
  // Sorted byte ranges that came from the request's strings, not from the template or its special
  // tokens. The tokenizer must not recognise special tokens inside them.
  std::vector<TextRange> literal;
};

// Immutable: copies are cheap, and any number of threads may render at once.
class ChatTemplate {
 public:
  // Reads chat_template.jinja, or else the template in tokenizer_config.json, and the special
  // tokens. Returns nullopt if the model has no template.
  static std::optional<ChatTemplate> from_documents(const Documents& documents);

  // `request` is an object of template variables: `messages` (required), `add_generation_prompt`
  // (true unless given), `tools`, `enable_thinking` and any others. Its key order shows in the
  // text.
  ChatText render(const nlohmann::ordered_json& request) const;

 private:
  struct Parts;
  explicit ChatTemplate(std::shared_ptr<const Parts> parts) : parts_(std::move(parts)) {}

  std::shared_ptr<const Parts> parts_;
};

// The spelling of the tokenizer configuration's eos_token, if it has one.
std::vector<std::string> configured_end_tokens(const Documents& documents);

}  // namespace thinbit
