#include <gtest/gtest.h>

#include "engine/machine.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/linear.h"
#include "passes/passes.h"
#include "support/formats.h"
#include "support/weights.h"

namespace thinbit {
namespace {

constexpr int64_t width = 3300;
constexpr int64_t narrow = 70;
constexpr int64_t outputs = 20;
constexpr int64_t max_rows = 100;

// y = Linear(activation(Linear(x) + bias) + residual), where the first product has partials.
class Bottleneck {
 public:
  Bottleneck(const WeightFormat& format, Activation activation, int threads,
             const std::optional<Method>& method)
      : machine_({threads, ""}) {
    Node* x = graph_.make<Input>({}, "x", Type{Element::f32, {Symbol::tokens}, width});
    Node* y = graph_.make<Linear>({x, constant("first", narrow, width, Packing{format, format})});
    y = graph_.make<Binary>({y, constant("bias", 1, narrow, std::nullopt)}, Operation::add);
    y = graph_.make<Binary>(
        {graph_.make<Activate>({y}, activation), graph_.make<Slice>({x}, 0, narrow)},
        Operation::add);
    y = graph_.make<Linear>({y, constant("second", outputs, narrow, Packing{format, format})});
    graph_.add_root(graph_.make<Output>({y}, "y"));
    if (method) {
      fuse(graph_);
      lower(graph_, [&](const ProductShape&) { return *method; });
    } else {
      pack_inputs(graph_);
    }
    weights_.emplace(graph_, machine_.pool);
    executor_.emplace(Target{graph_, weights_->table, machine_.kernels, machine_.pool},
                      Capacity{max_rows, 1});
    for (int row = 0; row < max_rows; ++row) {
      std::ranges::copy(normal_values(width, row), executor_->buffer("x").row(row));
    }
  }

  std::string text() const { return graph_.text(); }

  std::vector<float> run(int64_t rows) {
    const Segment segment{nullptr, 0, 0, rows, prompt_phase};
    executor_->run({{&segment, 1}, {}});
    std::vector<float> results(rows * outputs);
    for (int64_t row = 0; row < rows; ++row) {
      std::copy_n(executor_->buffer("y").row(row), outputs, &results[row * outputs]);
    }
    return results;
  }

 private:
  Node* constant(const char* label, int64_t rows, int64_t columns, std::optional<Packing> packing) {
    return graph_.make<Constant>({}, label,
                                 Type{Element::f32, {Symbol::none, rows}, columns, packing},
                                 [=](const WeightFormat& format, int64_t index, WeightRow& row) {
                                   row = random_row(format, columns, index);
                                 });
  }

  Machine machine_;
  Graph graph_;
  std::optional<PackedWeights> weights_;
  std::optional<Executor> executor_;
};

TEST(Product, PartialsEqualTheSeparateStepsForAnyThreadsAndMethod) {
  const int bytes = choose_kernels("").vector_bytes;
  const std::array<Method, 4> methods = {{{},
                                          {{}, {.task_bytes = 1}},
                                          {{}, {.shares_partials = false}},
                                          {{128, 8, bytes, bytes}, {.lookup_rows = 5}}}};
  int turn = 0;
  for (const char* name : {"f32", "int8 g128 rotated", "int2 g32 two-level minimum"}) {
    const WeightFormat format = WeightFormat::named(name);
    const auto activation =
        std::array{Activation::relu, Activation::gelu_tanh, Activation::silu}[turn++];
    const std::vector<float> expected =
        Bottleneck(format, activation, 1, std::nullopt).run(max_rows);
    for (const Method& method : std::span(methods).first(format.suits_planes() ? 4 : 3)) {
      for (const int threads : {1, 2, 5}) {
        Bottleneck fused(format, activation, threads, method);
        EXPECT_NE(fused.text().find("+bias+" + activation_name(activation) + "+residual+Pack"),
                  std::string::npos);
        const int64_t rows = std::array<int64_t, 3>{max_rows, 1, 7}[threads / 2];
        ASSERT_TRUE(std::ranges::equal(fused.run(rows), std::span(expected).first(rows * outputs)))
            << name << ", " << threads << " threads, " << rows << " rows";
      }
    }
  }
}

}  // namespace
}  // namespace thinbit
