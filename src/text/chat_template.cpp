#include "text/chat_template.h"

#include <map>

#include "base/error.h"
#include "text/chat_config.h"
#include "text/chat_request.h"
#include "text/jinja/template.h"

namespace thinbit {
namespace {

// A template that does not parse fails only the requests that need it.
class ParsedTemplate {
 public:
  explicit ParsedTemplate(const TemplateSource& source) {
    try {
      parsed_.emplace(source.text, source.place);
    } catch (const Error& error) {
      error_ = error.what();
    }
  }

  const jinja::Template& get() const {
    if (!parsed_) throw Error(error_);
    return *parsed_;
  }

 private:
  std::optional<jinja::Template> parsed_;
  std::string error_;
};

}  // namespace

struct ChatTemplate::Parts {
  std::map<std::string, ParsedTemplate> templates;
  jinja::Dict special_tokens;
};

std::optional<ChatTemplate> ChatTemplate::from_documents(const Documents& documents) {
  const ChatConfig config = read_chat_config(documents);
  if (config.templates.empty()) return std::nullopt;
  auto parts = std::make_shared<Parts>();
  for (const auto& [name, source] : config.templates) parts->templates.emplace(name, source);
  for (const auto& [name, spelling] : config.special_tokens) {
    parts->special_tokens.set(name, jinja::Value::string(spelling));
  }
  return ChatTemplate(std::move(parts));
}

ChatText ChatTemplate::render(const nlohmann::ordered_json& request) const {
  jinja::Dict variables = parts_->special_tokens;
  add_request_variables(variables, request);
  const bool uses_tools =
      !variables.find("tools")->is(jinja::Kind::none) && parts_->templates.contains("tool_use");
  const auto chosen = parts_->templates.find(uses_tools ? "tool_use" : "default");
  require(chosen != parts_->templates.end(), "none of the model's chat templates is named default");

  const jinja::Text text = chosen->second.get().render(variables);
  ChatText result{.text = std::string(text.bytes()), .literal = {}};
  for (const auto& [begin, end] : text.from_request()) result.literal.push_back({begin, end});
  return result;
}

std::vector<std::string> configured_end_tokens(const Documents& documents) {
  const ChatConfig config = read_chat_config(documents);
  const auto found = config.special_tokens.find("eos_token");
  if (found == config.special_tokens.end()) return {};
  return {found->second};
}

}  // namespace thinbit
