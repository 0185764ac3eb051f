#include "text/chat_request.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/json.h"
#include "text/jinja/characters.h"

namespace thinbit {
namespace {

using jinja::Dict;
using jinja::Kind;
using jinja::List;
using jinja::Value;

Value request_string(std::string_view bytes) {
  try {
    jinja::require_utf8(bytes);
  } catch (const Error& error) {
    fail("in a string of the chat request, {}", error.what());
  }
  return Value(jinja::Text(bytes, jinja::Origin::request));
}

Value to_value(const nlohmann::ordered_json& json, int depth) {
  require(depth <= max_json_depth, "the chat request is nested more than {} deep", max_json_depth);
  if (json.is_string()) return request_string(json.get_ref<const std::string&>());
  if (json.is_boolean()) return Value::boolean(json.get<bool>());
  if (json.is_number_unsigned()) return Value::natural(json.get<uint64_t>());
  if (json.is_number_integer()) return Value::integer(json.get<int64_t>());
  if (json.is_number_float()) return Value::real(json.get<double>());
  if (json.is_array()) {
    List items;
    for (const auto& item : json) items.push_back(to_value(item, depth + 1));
    return Value(std::move(items));
  }
  if (!json.is_object()) return {};
  Dict dict;
  for (const auto& [key, item] : json.items()) {
    dict.set(request_string(key), to_value(item, depth + 1));
  }
  return Value(std::move(dict));
}

// Some templates spell a special token as '<|' + role + '|>'. So the usual roles count as the
// template's own words, and only those: the role "end" would spell <|end|>.
void trust_usual_role(Dict& message) {
  static constexpr std::array<std::string_view, 8> roles = {
      "system", "developer", "user", "assistant", "tool", "function", "ipython", "observation"};
  const Value* role = message.find("role");
  if (role == nullptr || !role->is(Kind::string)) return;
  const auto* usual = std::find(roles.begin(), roles.end(), role->text().bytes());
  if (usual != roles.end()) message.set("role", Value::string(*usual));
}

// transformers drops a message's null fields, and offers its reasoning under two names.
Value normalize_message(const Value& given) {
  Value reasoning;
  for (const std::string_view name : {"reasoning_content", "thinking", "reasoning"}) {
    const Value* field = given.dict().find(name);
    if (field != nullptr && reasoning.is(Kind::none)) reasoning = *field;
  }
  Dict message;
  if (!reasoning.is(Kind::none)) message.set("thinking", reasoning);
  for (const auto& [key, value] : given.dict().entries()) {
    if (!value.is(Kind::none)) message.set(key, value);
  }
  if (!reasoning.is(Kind::none)) message.set("reasoning_content", reasoning);
  trust_usual_role(message);
  return Value(std::move(message));
}

bool is_list_of_objects(const Value& value) {
  return value.is(Kind::list) && std::all_of(value.items().begin(), value.items().end(),
                                             [](const Value& item) { return item.is(Kind::dict); });
}

}  // namespace

void add_request_variables(Dict& variables, const nlohmann::ordered_json& request) {
  require(request.contains("messages"), "a chat request must be a JSON object with 'messages'");
  variables.set("tools", Value());
  variables.set("documents", Value());
  variables.set("add_generation_prompt", Value::boolean(true));
  for (const auto& [name, json] : request.items()) {
    Value value = to_value(json, 1);
    if (name == "messages") {
      require(is_list_of_objects(value) && value.truth(),
              "'messages' must be a list of at least one object");
      List messages;
      for (const Value& message : value.items()) messages.push_back(normalize_message(message));
      value = Value(std::move(messages));
    } else if (name == "tools" || name == "documents") {
      require(value.is(Kind::none) || is_list_of_objects(value), "'{}' must be a list of objects",
              name);
    } else if (name == "continue_final_message" || name == "chat_template") {
      // In transformers these are not variables: they change how the text is made.
      require(!value.truth(), "'{}' is not supported in a chat request", name);
    }
    variables.set(name, std::move(value));
  }
}

}  // namespace thinbit
