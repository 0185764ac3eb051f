#include "base/error.h"
#include "cli/model_arguments.h"
#include "cli/output.h"
#include "cli/verbs.h"
#include "engine/tuner.h"

namespace thinbit {
namespace {

struct TuneArguments : ModelArguments {
  std::string kcfg;
};

void tune_shapes(const TuneArguments& arguments) {
  const auto hints =
      arguments.kcfg.empty() ? std::vector<TileHint>{} : read_tile_hints(arguments.kcfg);
  Machine machine(arguments.machine);
  const std::vector<ProductShape> shapes =
      arguments.name.empty()
          ? common_shapes()
          : shapes_of(
                compile(arguments.name, arguments.language_options(), machine.pool).model.graph);
  Tuning tuning(machine.kernels, machine.pool.threads());
  const std::vector<TunedShape> results = tune(shapes, hints, machine, tuning);
  tuning.save();

  auto list = nlohmann::ordered_json::array();
  std::string text =
      fmt::format("{:<36}{:<18}{:>8}{:>12}\n", "SHAPE", "ALGORITHM", "PROMPT", "GENERATION");
  for (const auto& [name, method, tiles_tried, prompt, generation] : results) {
    const std::string algorithm = method.planes.channels > 0 ? "lookup" : "dot";
    list.push_back({{"shape", name},
                    {"algorithm", algorithm},
                    {"tiles_tried", tiles_tried},
                    {"prompt_speedup", prompt},
                    {"generation_speedup", generation}});
    text += fmt::format("{:<36}{:<18}{:>7.2f}x{:>11.2f}x\n", name, algorithm, prompt, generation);
  }
  if (arguments.json) {
    return print_json({{"path", tuning.path().string()},
                       {"isa", machine.kernels.name},
                       {"threads", machine.pool.threads()},
                       {"shapes", list}});
  }
  print_text(
      fmt::format("{}Speeds are over the defaults. Saved in {}\n", text, tuning.path().string()));
}

}  // namespace

void add_tune_verb(CLI::App& app) {
  auto arguments = std::make_shared<TuneArguments>();
  CLI::App& verb = add_model_verb(
      app, "tune",
      "Time kernel choices for a model's shapes, or for common ones, and keep the winners",
      *arguments);
  verb.get_option("model")->required(false);
  verb.add_option("--kcfg", arguments->kcfg, "A kcfg.ini of T-MAC, whose tile sizes are tried too");
  verb.callback([arguments] { tune_shapes(*arguments); });
}

}  // namespace thinbit
