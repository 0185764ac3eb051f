#include "base/error.h"
#include "base/file.h"
#include "cli/graph_verbs.h"
#include "cli/model_arguments.h"
#include "cli/output.h"
#include "cli/verbs.h"
#include "formats/npy.h"
#include "generate/sampler.h"
#include "ops/sources.h"

namespace thinbit {
namespace {

struct InferArguments : ModelArguments {
  std::vector<std::string> inputs;
  std::optional<std::string> text;
  std::string output;
  // Each token of a chunk holds a row of logits.
  int64_t chunk = 128;
};

std::vector<Token> read_token_ids(const std::vector<std::string>& inputs) {
  const std::string prefix = std::string(token_input) + "=";
  require(inputs.size() == 1 && inputs[0].starts_with(prefix),
          "a language model takes one input, as --input {}FILE.npy", prefix);
  const NpyArray array = read_npy(inputs[0].substr(prefix.size()));
  require(array.shape.size() == 2 && array.shape[0] == 1 && array.shape[1] > 0,
          "{} must have the shape [1, tokens], not {}", array.path.string(),
          format_shape(array.shape));
  std::vector<Token> tokens;
  for (const int64_t id : array.integers()) {
    require(std::in_range<Token>(id), "the token id {} is outside the model's vocabulary", id);
    tokens.push_back(static_cast<Token>(id));
  }
  return tokens;
}

void infer(const InferArguments& arguments) {
  if (arguments.is_graph())
    return infer_graph(arguments, arguments.inputs, arguments.text, arguments.output);
  require(!arguments.text,
          "--text is for encoders; `thinbit run` gives a text to a language model");
  const std::vector<Token> tokens = read_token_ids(arguments.inputs);
  Machine machine(arguments.machine);
  const Model model(arguments.name, arguments.language_options(), machine);
  const auto decoder = model.decoder({arguments.chunk, arguments.chunk});
  Stream stream = decoder->new_stream();

  create_folder(arguments.output);
  const auto path = std::filesystem::path(arguments.output) / (std::string(logits_output) + ".npy");
  const Shape shape = {1, std::ssize(tokens), model.description().vocabulary};
  NpyWriter writer(path, shape);
  decoder->run_in_chunks({&stream, tokens, std::ssize(tokens)}, [&](std::span<const float> logits) {
    highest_logit(machine.kernels, logits);
    writer.write(logits);
  });
  writer.commit();
  if (arguments.json) {
    print_json({{"outputs", {{logits_output, {{"path", path.string()}, {"shape", shape}}}}}});
  } else {
    print_text(fmt::format("{} {}\n", path.string(), format_shape(shape)));
  }
}

}  // namespace

void add_infer_verb(CLI::App& app) {
  auto arguments = std::make_shared<InferArguments>();
  CLI::App& verb = add_model_verb(app, "infer", "Run once, from and to .npy files", *arguments);
  add_input_option(verb, arguments->inputs);
  verb.add_option("--text", arguments->text, "For an encoder, in place of its inputs");
  verb.add_option("--output", arguments->output, "The folder for <output name>.npy")->required();
  add_chunk_option(verb, arguments->chunk);
  verb.callback([arguments] { infer(*arguments); });
}

}  // namespace thinbit
