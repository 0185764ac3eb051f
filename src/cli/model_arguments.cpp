#include "cli/model_arguments.h"

#include "base/error.h"
#include "base/file.h"
#include "cli/verbs.h"

namespace thinbit {
namespace {

CLI::Option* add_text(CLI::App& verb, const std::string& name, const std::string& description,
                      const std::function<void(const std::string&)>& take) {
  return verb.add_option_function<std::string>(name, take, description);
}

void add_precision(CLI::App& verb, const std::string& name, const std::string& description,
                   std::optional<Precision>& precision) {
  add_text(verb, name, description, [name, &precision](const std::string& text) {
    try {
      precision = Precision::named(text);
    } catch (const Error& error) {
      throw CLI::ValidationError(name, error.what());
    }
  });
}

void add_plan_options(CLI::App& verb, PlanRequest& plan) {
  add_precision(verb, "--precision",
                "f32, bf16, int8, int6 to int1, or ternary; by default as stored if the model is "
                "quantized, and otherwise int8",
                plan.precision);
  add_precision(verb, "--prefill", "The precision for prompts", plan.by_phase[prompt_phase]);
  add_precision(verb, "--decode", "The precision for generating", plan.by_phase[generated_phase]);
  add_text(verb, "--plan", "A JSON file with a precision for each part, as inspect prints it",
           [&](const std::string& path) {
             plan.entries = read_entries(parse_json(read_file(path, max_json_bytes), path), path);
           });
  verb.add_option("--rule", plan.rules,
                  "PART[:LAYERS]=PRECISION, such as decode:0-3=int8; may be repeated")
      ->allow_extra_args(false);
  add_text(verb, "--activations", "Of all products with integer weights",
           [&](const std::string& name) {
             plan.activations = name == "int8" ? Activations::int8 : Activations::bf16;
           })
      ->check(CLI::IsMember({"bf16", "int8"}));
}

}  // namespace

CLI::Option* add_count(CLI::App& verb, const std::string& name, int64_t& count, int64_t least,
                       int64_t most, const std::string& description) {
  CLI::Option* option = verb.add_option(name, count, description);
  option->check(CLI::Range(least, most).description(""));
  return count >= least ? option->capture_default_str() : option;
}

void add_chunk_option(CLI::App& verb, int64_t& chunk) {
  add_count(verb, "--chunk", chunk, 1, max_group_tokens,
            "Tokens in one pass; the results do not depend on it");
}

CLI::App& add_model_verb(CLI::App& app, const std::string& name, const std::string& description,
                         ModelArguments& arguments) {
  CLI::App& verb = add_verb(app, name, description, arguments.json);
  ModelOptions& options = arguments.options;
  verb.add_option("model", arguments.name,
                  "A Hugging Face id, a checkpoint folder, or a .gguf or .thinbit file")
      ->required();
  add_plan_options(verb, options.plan);
  verb.add_option("--lora", options.adapters, "A PEFT adapter to merge; may be repeated")
      ->allow_extra_args(false);
  add_text(verb, "--kv", "Of the KV cache; bf16, or f32 with f32 weights",
           [&](const std::string& text) { options.cache = WeightFormat::named(text).encoding; })
      ->check(CLI::IsMember({"f32", "bf16"}));
  add_count(verb, "--context", options.context, 1, max_count,
            "The most tokens in a sequence; the plan's or the model's own limit by default");
  verb.add_option("--threads", arguments.machine.threads, "One for each usable core by default")
      ->check(CLI::Range(1, max_threads).description(""));
  verb.add_option("--isa", arguments.machine.isa, "The kernels; the fastest by default")
      ->check(CLI::IsMember({"portable", "avx2", "avx2+vnni", "avx512", "avx512+vnni",
                             "avx512+bf16", "avx512+zen", "neon", "neon+dot", "neon+i8mm"}));
  return verb;
}

}  // namespace thinbit
