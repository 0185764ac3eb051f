#include "engine/generation_defaults.h"

#include "frontends/config.h"
#include "text/chat_template.h"

namespace thinbit {

GenerationSettings read_generation_defaults(const Documents& documents, const Tokenizer& tokenizer,
                                            bool sample) {
  const auto read = [&](const std::string& name) {
    return Config::from_json(documents.json_object(name), documents.model + "/" + name);
  };
  const Config model = read("config.json");
  const std::string name = "generation_config.json";
  const Config config = documents.find(name) ? read(name) : model;

  GenerationSettings settings;
  settings.sampling = {.temperature = sample || config.flag("do_sample", false)
                                          ? config.number("temperature", 1)
                                          : 0,
                       .top_k = std::max<int64_t>(config.integer("top_k", 50), 0),
                       .top_p = config.number("top_p", 1),
                       .min_p = config.number("min_p", 0),
                       .repetition_penalty = config.number("repetition_penalty", 1)};
  if (config.has("max_new_tokens")) settings.max_tokens = config.size("max_new_tokens");

  for (const Config& source : {model, config}) {
    for (const int64_t id : source.integers("eos_token_id")) {
      if (std::in_range<Token>(id)) settings.end_tokens.push_back(static_cast<Token>(id));
    }
  }
  for (const std::string& spelling : configured_end_tokens(documents)) {
    if (const auto token = tokenizer.find(spelling)) settings.end_tokens.push_back(*token);
  }
  return settings;
}

}  // namespace thinbit
