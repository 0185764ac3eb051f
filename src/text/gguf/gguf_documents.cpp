#include "text/gguf/gguf_documents.h"

#include <memory>
#include <utility>

#include "base/error.h"
#include "formats/gguf.h"
#include "text/gguf/merges.h"
#include "text/gguf/pipelines.h"

namespace thinbit {
namespace tokenizing {
namespace {

// Unused tokens only pad the list to the rows of the embedding.
Vocabulary vocabulary_of(const GgufTokens& tokens) {
  StringList spellings;
  std::vector<Token> ids;
  for (Token token = 0; token < tokens.count(); ++token) {
    if (tokens.type(token) == TokenType::unused) continue;
    spellings.push_back(tokens.spelling(token));
    ids.push_back(token);
  }
  return {std::move(spellings), std::move(ids)};
}

Json added_tokens(const GgufTokens& tokens, const Pipeline& pipeline) {
  Json added = Json::array();
  for (Token token = 0; token < tokens.count(); ++token) {
    const TokenType type = tokens.type(token);
    const bool special = type == TokenType::control || type == TokenType::unknown;
    if (!special && type != TokenType::user_defined) continue;
    added.push_back({{"content", tokens.text(token)},
                     {"special", special},
                     {"normalized", !special && pipeline.normalizes_user_tokens},
                     {"single_word", false},
                     {"lstrip", false},
                     {"rstrip", false}});
  }
  return added;
}

Json post_processor(const GgufHeader& header, const GgufTokens& tokens, const Pipeline& pipeline) {
  Json processor = {{"type", "TemplateProcessing"}};
  const auto add = [&](const std::string& role, bool usually) {
    const std::string key = fmt::format("tokenizer.ggml.add_{}_token", role);
    const std::optional<Token> token = tokens.with_role(role);
    if (!header.get<bool>(key).value_or(usually && token)) return;
    if (!token) fail("{}: {} is set, but no token is named for it", header.path().native(), key);
    processor["single"].push_back({{"SpecialToken", {{"id", role}}}});
    processor["special_tokens"][role]["ids"] = {*token};
  };
  add("bos", pipeline.adds_bos);
  processor["single"].push_back({{"Sequence", {{"id", "A"}}}});
  add("eos", false);
  return processor;
}

std::string compact_tokenizer(const GgufHeader& header) {
  const bool scored = is_sentencepiece(header);
  const Pipeline pipeline = scored ? sentencepiece_pipeline(header) : byte_level_pipeline(header);
  const GgufTokens tokens(header);
  const auto settings = std::make_shared<Json>(pipeline.settings);
  (*settings)["added_tokens"] = added_tokens(tokens, pipeline);
  (*settings)["post_processor"] = post_processor(header, tokens, pipeline);
  Json& model = (*settings)["model"];
  model["merges"] = Json::array();
  if (const auto unknown = scored ? tokens.with_role("unknown") : std::nullopt) {
    model["unk_token"] = tokens.text(*unknown);
  }
  try {
    Vocabulary vocabulary = vocabulary_of(tokens);
    std::vector<Merge> merges =
        scored ? scored_merges(header, tokens, vocabulary) : listed_merges(header, vocabulary);
    return write_compact_form({settings, std::move(vocabulary), std::move(merges)});
  } catch (const Error& error) {
    fail("{}: {}", header.path().native(), error.what());
  }
}

std::string tokenizer_config(const GgufHeader& header) {
  const GgufTokens tokens(header);
  Json config = Json::object();
  for (const auto& [role, name] : {std::pair("bos", "bos_token"),
                                   {"eos", "eos_token"},
                                   {"unknown", "unk_token"},
                                   {"padding", "pad_token"}}) {
    if (const auto token = tokens.with_role(role)) config[name] = tokens.text(*token);
  }
  return config.dump();
}

std::string generation_config(const GgufHeader& header) {
  Json config = Json::object();
  const auto copy = [&](const char* name, const auto& value) {
    if (value) config[name] = *value;
  };
  copy("temperature", header.get<double>("general.sampling.temp"));
  copy("top_k", header.get<int64_t>("general.sampling.top_k"));
  copy("top_p", header.get<double>("general.sampling.top_p"));
  copy("min_p", header.get<double>("general.sampling.min_p"));
  const bool samples = !config.empty();
  config["do_sample"] = samples;
  copy("repetition_penalty", header.get<double>("general.sampling.penalty_repeat"));
  config["eos_token_id"] = GgufTokens(header).end_tokens();
  return config.dump();
}

}  // namespace
}  // namespace tokenizing

Documents gguf_documents(const std::filesystem::path& path) {
  using namespace tokenizing;
  const auto file = std::make_shared<const Gguf>(path);
  const auto find = [file](const std::string& name) -> std::optional<Document> {
    const GgufHeader& header = file->metadata();
    const std::string place = header.path();
    const auto value_of = [&](const char* key) -> std::optional<Document> {
      const std::optional<std::string_view> text = header.get<std::string_view>(key);
      if (!text) return std::nullopt;
      return Document{std::string(*text), fmt::format("{} in {}", key, place)};
    };
    if (!has_vocabulary(header)) return std::nullopt;
    if (name == compact_form_name) return Document{compact_tokenizer(header), place};
    if (name == "tokenizer_config.json") return Document{tokenizer_config(header), place};
    if (name == "generation_config.json") return Document{generation_config(header), place};
    if (name == "chat_template.jinja") return value_of("tokenizer.chat_template");
    if (name == "additional_chat_templates/tool_use.jinja") {
      return value_of("tokenizer.chat_template.tool_use");
    }
    return std::nullopt;
  };
  return {.model = path, .find = find};
}

}  // namespace thinbit
