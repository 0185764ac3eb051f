#include "text/chat_config.h"

#include "base/error.h"
#include "base/json.h"

namespace thinbit {
namespace {

// A token is its spelling, or an object whose "content" is.
void set_token(ChatConfig& config, const std::string& name, const Json& token) {
  const Json& spelling = token.contains("content") ? token["content"] : token;
  if (spelling.is_string()) {
    config.special_tokens[name] = spelling.get<std::string>();
  } else {
    config.special_tokens.erase(name);  // null, or a flag such as add_bos_token
  }
}

void add_tokens(ChatConfig& config, const Json& settings) {
  for (const auto& [name, token] : settings.items()) {
    if (name.ends_with("_token")) set_token(config, name, token);
  }
  const Json extra = settings.value("extra_special_tokens", Json());
  if (!extra.is_object()) return;
  for (const auto& [name, token] : extra.items()) set_token(config, name, token);
}

void add_template_file(ChatConfig& config, const std::string& name, std::optional<Document> file) {
  if (!file) return;
  std::string& text = file->bytes;
  const std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
  config.templates[name] = {.text = std::move(text), .place = file->place};
}

void add_inline_templates(ChatConfig& config, const Json& templates, const std::string& place) {
  if (templates.is_null()) return;
  const auto add = [&](const Json& name, const Json& text) {
    require(name.is_string() && text.is_string(),
            "chat_template in {} must be a string, or a list of names and templates", place);
    config.templates[name.get<std::string>()] = {
        .text = text.get<std::string>(),
        .place = fmt::format("the {} chat template in {}", name.get<std::string>(), place)};
  };
  if (templates.is_object()) {
    for (const auto& [name, text] : templates.items()) add(name, text);
  } else if (templates.is_array()) {
    for (Json entry : templates) {
      if (!entry.is_object()) entry = Json::object();
      add(entry["name"], entry["template"]);
    }
  } else {
    add("default", templates);
  }
}

}  // namespace

ChatConfig read_chat_config(const Documents& documents) {
  const std::string settings_name = "tokenizer_config.json";
  const Json settings = documents.json_object(settings_name);
  ChatConfig config;
  add_tokens(config, settings);
  // The older file counts only if the newer does not list the added tokens, and then it wins.
  if (!settings.contains("added_tokens_decoder")) {
    add_tokens(config, documents.json_object("special_tokens_map.json"));
  }
  add_template_file(config, "default", documents.find("chat_template.jinja"));
  for (const std::string name : {"default", "tool_use"}) {
    add_template_file(config, name, documents.find("additional_chat_templates/" + name + ".jinja"));
  }
  if (config.templates.empty()) {
    add_inline_templates(config, settings.value("chat_template", Json()),
                         documents.model + "/" + settings_name);
  }
  return config;
}

}  // namespace thinbit
