#include "text/stored_documents.h"

#include "text/chat_config.h"
#include "text/tokenizer/definition.h"

namespace thinbit {

std::map<std::string, std::string> documents_to_store(const Documents& documents) {
  read_chat_config(documents);  // Throws if it is broken.
  std::map<std::string, std::string> stored;
  for (const std::string name : document_names) {
    if (auto document = documents.find(name)) stored[name] = std::move(document->bytes);
  }
  const auto json = stored.extract("tokenizer.json");
  const std::optional<Document> compact = documents.find(tokenizing::compact_form_name);
  if (json || compact) {
    Tokenizer::from_documents(documents);  // Likewise.
    stored[tokenizing::compact_form_name] =
        compact ? compact->bytes : write_compact_form(tokenizing::read_json_form(json.mapped()));
  }
  // Gemma's repeats a megabyte of added tokens here, and only the key's presence counts.
  if (Json config = documents.json_object("tokenizer_config.json");
      config.contains("added_tokens_decoder")) {
    config["added_tokens_decoder"] = Json::object();
    stored["tokenizer_config.json"] = config.dump();
  }
  return stored;
}

}  // namespace thinbit
