#include "cli/model_arguments.h"

#include "base/error.h"
#include "base/file.h"
#include "cli/verbs.h"
#include "engine/graph_model.h"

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
  verb.add_option("--rule", plan.rules,
                  "PART[:LAYERS]=PRECISION, such as decode:0-3=int8; may be repeated")
      ->allow_extra_args(false);
  add_text(verb, "--activations", "Of all products with integer weights",
           [&](const std::string& name) {
             plan.activations = name == "int8" ? Activations::int8 : Activations::bf16;
           })
      ->check(CLI::IsMember({"bf16", "int8"}));
}

void add_calibration_options(CLI::App& verb, ModelArguments& arguments) {
  verb.add_option("--calibration", arguments.calibration,
                  "Quantizes a graph: a folder of images, .npy or .npz files, or a text file with "
                  "a sample on each line");
  static const std::map<std::string, Clipping> methods = {{"min-max", Clipping::min_max},
                                                          {"percentile", Clipping::percentile},
                                                          {"kl", Clipping::kl},
                                                          {"mse", Clipping::mse}};
  add_text(verb, "--calibrator", "How to clip the ranges of activations; mse by default",
           [&](const std::string& name) { arguments.clipping = methods.at(name); })
      ->check(CLI::IsMember(methods))
      ->needs("--calibration");
  verb.add_option("--agreement", arguments.agreement,
                  "The share of the same top class to reach, 0.98 by default; or for other outputs "
                  "the cosine, 0.99")
      ->check(CLI::Range(0.0, 1.0).description(""))
      ->needs("--calibration");
}

}  // namespace

bool ModelArguments::is_graph() const { return find_graph(name).has_value(); }

bool ModelArguments::has(const char* option) const {
  const CLI::Option* const found = verb->get_option_no_throw(option);
  return found != nullptr && found->count() > 0;
}

ModelOptions ModelArguments::language_options() const {
  for (const char* option : {"--calibration", "--report"})
    require(!has(option), "{} is only for ONNX models", option);
  ModelOptions result = options;
  if (!plan.empty())
    result.plan.entries = read_entries(parse_json(read_file(plan, max_json_bytes), plan), plan);
  return result;
}

void add_input_option(CLI::App& verb, std::vector<std::string>& inputs) {
  verb.add_option(
          "--input", inputs,
          "NAME=FILE.npy; for a graph also an image or an .npz file, and with one input no NAME")
      ->allow_extra_args(verb.get_name() == "infer");
}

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
                  "A Hugging Face id, a checkpoint folder, or a .gguf, .onnx or .thinbit file")
      ->required();
  arguments.verb = &verb;
  add_plan_options(verb, options.plan);
  verb.add_option("--plan", arguments.plan,
                  "A JSON file with a precision for each part, as inspect prints it");
  add_calibration_options(verb, arguments);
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
