#include "cli/model_arguments.h"

#include "cli/verbs.h"

namespace thinbit {

CLI::Option* add_count(CLI::App& verb, const std::string& name, int64_t& count, int64_t least,
                       int64_t most, const std::string& description) {
  CLI::Option* option = verb.add_option(name, count, description);
  option->check(CLI::Range(least, most).description(""));
  return count >= least ? option->capture_default_str() : option;
}

void add_chunk_option(CLI::App& verb, int64_t& chunk) {
  add_count(verb, "--chunk", chunk, 1, 8192, "Tokens in one pass; the results do not depend on it");
}

CLI::App& add_model_verb(CLI::App& app, const std::string& name, const std::string& description,
                         ModelArguments& arguments) {
  CLI::App& verb = add_verb(app, name, description, arguments.json);
  verb.add_option("model", arguments.name, "A Hugging Face id or a checkpoint folder")->required();
  verb.add_option("--precision", arguments.options.precision, "Of the weights")
      ->check(CLI::IsMember({"f32", "bf16", "int8", "int4"}))
      ->capture_default_str();
  verb.add_option("--kv", arguments.options.cache, "Of the KV cache; bf16, or f32 with f32 weights")
      ->check(CLI::IsMember({"f32", "bf16"}));
  add_count(verb, "--context", arguments.options.context, 1, max_count,
            "The most tokens in a sequence; the model's own limit by default");
  verb.add_option("--threads", arguments.machine.threads, "One for each usable core by default")
      ->check(CLI::Range(1, max_threads).description(""));
  verb.add_option("--isa", arguments.machine.isa, "The kernels; the fastest by default")
      ->check(CLI::IsMember({"portable", "avx2", "avx512", "neon"}));
  return verb;
}

}  // namespace thinbit
