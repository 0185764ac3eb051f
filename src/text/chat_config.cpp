#include "text/chat_config.h"

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"

namespace thinbit {
namespace {

namespace fs = std::filesystem;

// A dangling link counts, so that it is an error and not a reason to use another template.
bool is_present(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

Json read_if_present(const fs::path& path) {
  return is_present(path) ? read_json_object(path) : Json::object();
}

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

void add_template_file(ChatConfig& config, const std::string& name, const fs::path& path) {
  if (!is_present(path)) return;
  std::string text = read_file(path);
  refuse_lfs_pointer(text, path);
  const std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
  config.templates[name] = {.text = std::move(text), .place = path.string()};
}

void add_inline_templates(ChatConfig& config, const Json& templates, const fs::path& path) {
  if (templates.is_null()) return;
  const auto add = [&](const Json& name, const Json& text) {
    require(name.is_string() && text.is_string(),
            "chat_template in {} must be a string, or a list of names and templates",
            path.string());
    config.templates[name.get<std::string>()] = {
        .text = text.get<std::string>(),
        .place = fmt::format("the {} chat template in {}", name.get<std::string>(), path.string())};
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

ChatConfig read_chat_config(const fs::path& folder) {
  const fs::path settings_path = folder / "tokenizer_config.json";
  const Json settings = read_if_present(settings_path);
  ChatConfig config;
  add_tokens(config, settings);
  // The older file counts only if the newer does not list the added tokens, and then it wins.
  if (!settings.contains("added_tokens_decoder")) {
    add_tokens(config, read_if_present(folder / "special_tokens_map.json"));
  }
  add_template_file(config, "default", folder / "chat_template.jinja");
  for (const std::string name : {"default", "tool_use"}) {
    add_template_file(config, name, folder / "additional_chat_templates" / (name + ".jinja"));
  }
  if (config.templates.empty()) {
    add_inline_templates(config, settings.value("chat_template", Json()), settings_path);
  }
  return config;
}

}  // namespace thinbit
