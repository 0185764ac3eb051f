// Times the kernel that merges partials, with its bias and GELU, against the separate kernels.
//
//   bench_reduction reduction-grid.json RESULT.json [CHECKPOINT...]
//
// The result has each case of the grid, then again with a bias for each row, and 4 bytes off
// alignment; `old` and `new` are nanoseconds. Each checkpoint is timed with and without epilogues.
#include <cmath>
#include <cstring>
#include <iostream>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/statistics.h"
#include "base/stopwatch.h"
#include "engine/machine.h"
#include "generate/decoder.h"
#include "passes/passes.h"
#include "quantize/pack_constants.h"
#include "quantize/plan.h"

namespace thinbit {
namespace {

using Jobs = std::vector<std::function<void()>>;

// The seconds of each job. They take turns.
std::vector<double> time_jobs(const Jobs& jobs, int64_t repeats) {
  std::vector<std::vector<double>> times(jobs.size());
  for (int round = 0; round < 31; ++round) {
    for (size_t i = 0; i < jobs.size(); ++i) {
      const Stopwatch clock;
      for (int64_t repeat = 0; repeat < repeats; ++repeat) jobs[i]();
      times[i].push_back(clock.seconds() / static_cast<double>(repeats));
    }
  }
  std::vector<double> medians(jobs.size());
  std::ranges::transform(times, medians.begin(), median);
  return medians;
}

void time_case(const Kernels& kernels, Json& entry) {
  // A bias for each row is one more partial, and then the matrix can be one row.
  const bool is_broadcast = entry.at("bias_rows").is_null();
  const int64_t size = entry.at("elements");
  const int64_t rows = is_broadcast ? entry.at("reduction_shape").at(0).get<int64_t>() : 1;
  const int64_t columns = size / rows;
  const int64_t count = entry.at("partials").get<int64_t>() + (is_broadcast ? 0 : 1);
  // Zeros stay zeros in place, and no kernel's time depends on the values.
  const Pages memory((count + 3) * size * 4);
  std::memset(memory.data(), 0, (count + 3) * size * 4);
  float* const sums = reinterpret_cast<float*>(memory.data()) + (entry.at("offset_four") ? 1 : 0);
  float* const output = entry.at("inplace") ? sums : sums + count * size;
  const float* const bias = is_broadcast ? sums + (count + 1) * size : nullptr;

  const Finish fused{.bias = bias,
                     .activation = Activation::gelu_tanh,
                     .output = {output, columns},
                     .columns = columns};
  const Partials by_rows{sums, columns, count, size};
  const Finish flat{.output = {output}, .columns = size};
  const auto bias_and_gelu = [&] {
    for (int64_t at = 0; is_broadcast && at < size; at += columns) {
      kernels.add(output + at, bias, output + at, columns);
    }
    kernels.activate(Activation::gelu_tanh, output, output, size);
  };
  // The separate kernels take the matrix as one row, and sum in one pass or pair by pair.
  const auto seconds =
      time_jobs({[&] { kernels.reduce(by_rows, fused, rows); },
                 [&] {
                   kernels.reduce(by_rows, flat, 1);
                   bias_and_gelu();
                 },
                 [&] {
                   for (int64_t i = 1; i < count; ++i) {
                     kernels.add(i == 1 ? sums : output, sums + i * size, output, size);
                   }
                   bias_and_gelu();
                 }},
                1'000'000 / (size * count + 200));
  entry["new"] = std::round(1e10 * seconds[0]) / 10;
  entry["old"] = std::round(1e10 * std::min(seconds[1], seconds[2])) / 10;
}

void time_grid(const std::string& path, const std::string& result_path) {
  const Json grid = parse_json(read_file(path), path);
  Json results = Json::array();
  for (const std::string variant : {"as given", "bias_rows", "offset_four"}) {
    std::vector<double> ratios;
    double logarithms = 0;
    for (Json entry : grid) {
      if (variant == "bias_rows") entry[variant] = entry.at("reduction_shape").at(0);
      if (variant == "offset_four") entry[variant] = true;
      time_case(choose_kernels(""), entry);
      logarithms +=
          std::log(ratios.emplace_back(entry["old"].get<double>() / entry["new"].get<double>()));
      results.push_back(entry);
    }
    fmt::print("{}: {} cases, old / new from {:.2f} to {:.2f}, geometric mean {:.2f}\n", variant,
               ratios.size(), std::ranges::min(ratios), std::ranges::max(ratios),
               std::exp(logarithms / static_cast<double>(ratios.size())));
  }
  write_file(result_path, results.dump(2) + "\n");
}

// The checkpoint's graph at int8, on weights that are all alike.
struct Contender {
  Contender(const std::string& checkpoint, bool is_fused, Machine& machine)
      : model(import_language_model(open_checkpoint(checkpoint))) {
    Graph& graph = model.graph;
    Plan(model).apply(graph);
    if (is_fused) {
      fuse(graph);
      lower(graph);
    } else {
      for (auto* pass : {hoist_output_selection, merge_projections, pack_inputs, chain_row_ops})
        pass(graph);
    }
    for (const PackedTensor& tensor : tensors_of(graph)) {
      std::memset(weights.emplace_back(tensor.bytes).data(), 0x30, tensor.bytes);
      table[tensor.name] = weights.back().data();
    }
    decoder = std::make_unique<Decoder>(Target{graph, table, machine.kernels, machine.pool},
                                        DecoderLimits{model.vocabulary, 512, {512, 1}});
  }

  void run(int64_t rows, int steps) const {
    Stream stream = decoder->new_stream();
    const std::vector<Token> tokens(rows);
    for (int step = 0; step < steps; ++step) decoder->run_in_chunks({&stream, tokens, 1});
  }

  LanguageModel model;
  std::vector<Pages> weights;
  ConstantTable table;
  std::unique_ptr<Decoder> decoder;
};

void time_model(const std::string& checkpoint) {
  Machine machine({});
  const Contender separate(checkpoint, false, machine);
  const Contender fused(checkpoint, true, machine);
  const auto seconds = time_jobs({[&] { separate.run(512, 1); }, [&] { fused.run(512, 1); },
                                  [&] { separate.run(1, 16); }, [&] { fused.run(1, 16); }},
                                 1);
  fmt::print("{}: fused is {:.3f} times as fast on a prompt, and {:.3f} generating\n", checkpoint,
             seconds[0] / seconds[1], seconds[2] / seconds[3]);
}

}  // namespace
}  // namespace thinbit

int main(int argc, char** argv) try {
  thinbit::require(argc >= 3,
                   "usage: bench_reduction reduction-grid.json RESULT.json [CHECKPOINT...]");
  thinbit::time_grid(argv[1], argv[2]);
  for (int i = 3; i < argc; ++i) thinbit::time_model(argv[i]);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
