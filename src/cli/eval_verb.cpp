#include <iostream>

#include "base/error.h"
#include "base/file.h"
#include "base/plain_text.h"
#include "cli/graph_verbs.h"
#include "cli/model_arguments.h"
#include "cli/output.h"
#include "cli/verbs.h"
#include "engine/evaluate.h"

namespace thinbit {
namespace {

struct EvalArguments : ModelArguments {
  std::string reference;
  std::string text;
  std::string data;
  int64_t chunks = 0;
};

void eval(const EvalArguments& arguments) {
  if (arguments.text.empty() == arguments.data.empty())
    throw CLI::RequiredError("One of --text and --data");
  if (arguments.is_graph())
    return eval_graph(arguments, arguments.reference, arguments.text + arguments.data);
  require(arguments.data.empty(), "--data is for graphs; a language model takes --text");
  const std::string text = plain_text(read_file(arguments.text));
  Machine machine(arguments.machine);
  const Model model(arguments.name, arguments.language_options(), machine);
  ModelOptions options{.is_reference = true};
  if (arguments.reference.empty()) options.adapters = arguments.options.adapters;
  const Model reference(arguments.reference.empty() ? arguments.name : arguments.reference, options,
                        machine);
  if (reference.description().is_quantized()) {
    std::cerr << "thinbit: the reference is quantized itself, so what that cost is not in these "
                 "figures; --reference names the original model\n";
  }
  const Evaluation result = evaluate(model, reference, text,
                                     arguments.chunks > 0 ? arguments.chunks : max_count, machine);
  if (arguments.json) {
    print_json({{"perplexity", result.perplexity},
                {"reference_perplexity", result.reference_perplexity},
                {"kl_divergence", result.kl_divergence},
                {"same_top", result.same_top},
                {"chunks", result.windows},
                {"scored_tokens", result.scored_tokens}});
    return;
  }
  print_text(fmt::format(
      "perplexity      {:.3f} (reference {:.3f})\nKL divergence   {:.5f}\nsame top token  {:.1f}%\n"
      "scored          {} tokens in {} windows\n",
      result.perplexity, result.reference_perplexity, result.kl_divergence, 100 * result.same_top,
      result.scored_tokens, result.windows));
}

}  // namespace

void add_eval_verb(CLI::App& app) {
  auto arguments = std::make_shared<EvalArguments>();
  CLI::App& verb = add_model_verb(app, "eval", "Measure what a precision costs", *arguments);
  verb.add_option("--reference", arguments->reference,
                  "The model itself by default; a float one runs at f32");
  verb.add_option("--text", arguments->text, "A UTF-8 text file");
  verb.add_option("--data", arguments->data, "For a graph: a folder of images, .npy or .npz files");
  add_count(verb, "--chunks", arguments->chunks, 1, max_count,
            "How many windows of 512 tokens to score; all by default");
  verb.callback([arguments] { eval(*arguments); });
}

}  // namespace thinbit
