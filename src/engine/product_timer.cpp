#include "engine/product_timer.h"

#include <algorithm>
#include <cstring>

#include "base/sizes.h"
#include "base/statistics.h"
#include "base/stopwatch.h"
#include "ops/linear.h"
#include "ops/sources.h"
#include "passes/passes.h"
#include "runtime/executor.h"

namespace thinbit {
namespace {

constexpr int64_t ring_bytes = 512 << 20;
// A run is one of these, whichever is less: a few milliseconds.
constexpr int64_t run_bytes = 64 << 20;
constexpr int64_t run_macs = int64_t{1} << 31;
constexpr int64_t max_copies = 256;
constexpr int rounds = 9;
// Every type of weight and scale reads these bytes as an ordinary number.
constexpr int filler = 0x3c;

}  // namespace

// Several matrices of one shape, with one input.
class ProductTimer::Trial {
 public:
  Trial(ProductTimer& timer, const ProductShape& shape, int64_t rows, int64_t copies,
        const Method& method)
      : segment_{nullptr, 0, 0, rows, prompt_phase} {
    Node* x = graph_.make<Input>({}, "x", Type{Element::f32, {Symbol::tokens}, shape.inputs});
    const Type matrix{Element::f32,
                      {Symbol::none, shape.channels},
                      shape.inputs,
                      Packing{shape.format, shape.format}};
    for (int64_t copy = 0; copy < copies; ++copy) {
      Node* weights = graph_.make<Constant>({}, std::to_string(copy), matrix, nullptr);
      graph_.add_root(graph_.make<Linear>({x, weights}));
    }
    lower(graph_, [&](const ProductShape&) { return method; });
    ConstantTable table;
    for (const Node* node : graph_.nodes()) {
      if (const auto* weights = node->as<Constant>()) {
        table[weights->tensor_name(prompt_phase)] =
            timer.take_weights(weights->tensor_bytes(prompt_phase));
      }
    }
    Machine& machine = timer.machine_;
    executor_ = std::make_unique<Executor>(Target{graph_, table, machine.kernels, machine.pool},
                                           Capacity{rows, 1});
    for (int64_t row = 0; row < rows; ++row) {
      std::memset(executor_->buffer("x").row(row), filler, shape.inputs * sizeof(float));
    }
    run();
  }

  double run() {
    const Stopwatch clock;
    executor_->run({{&segment_, 1}, {}});
    return clock.seconds();
  }

 private:
  Graph graph_;
  Segment segment_;
  std::unique_ptr<Executor> executor_;
};

ProductTimer::ProductTimer(Machine& machine) : machine_(machine), weights_(ring_bytes) {
  std::memset(weights_.data(), filler, ring_bytes);
}

const std::byte* ProductTimer::take_weights(int64_t bytes) {
  require(bytes <= ring_bytes, "a matrix of {} bytes is too large to time", bytes);
  if (next_ + bytes > ring_bytes) next_ = 0;
  return weights_.data() + std::exchange(next_, next_ + bytes);
}

std::vector<double> ProductTimer::time(ProductShape shape, int64_t rows,
                                       std::span<const Method> methods) {
  // A part of a very large matrix stands for all of it.
  const int64_t unit_bytes =
      PanelLayout(shape.format, shape.inputs).matrix_bytes(max_tile_channels);
  const int64_t unit_macs = rows * shape.inputs * max_tile_channels;
  const int64_t run_channels =
      max_tile_channels * std::max<int64_t>(std::min(run_bytes / unit_bytes, run_macs / unit_macs),
                                            machine_.pool.threads());
  const int64_t channels = std::exchange(shape.channels, std::min(shape.channels, run_channels));
  const int64_t copies = std::min(run_channels / shape.channels, max_copies);

  std::vector<std::unique_ptr<Trial>> trials;
  for (const Method& method : methods) {
    trials.push_back(std::make_unique<Trial>(*this, shape, rows, copies, method));
  }
  std::vector<double> firsts;
  std::vector<std::vector<double>> ratios(methods.size());
  for (int round = 0; round < rounds; ++round) {
    firsts.push_back(trials.front()->run());
    ratios.front().push_back(1);
    for (size_t i = 1; i < trials.size(); ++i)
      ratios[i].push_back(trials[i]->run() / firsts.back());
  }
  const double first =
      median(firsts) * static_cast<double>(channels) / static_cast<double>(copies * shape.channels);
  std::vector<double> seconds;
  seconds.reserve(ratios.size());
  for (const std::vector<double>& each : ratios) seconds.push_back(first * median(each));
  return seconds;
}

}  // namespace thinbit
