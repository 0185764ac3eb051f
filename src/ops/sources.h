// The ops at the edges of a graph.
#pragma once

#include <functional>
#include <string>

#include "ops/step.h"

namespace thinbit {

// An op without inputs, which states its own type.
class Source : public Operator {
 public:
  Source(std::string source_label, const Type& source_type)
      : label(std::move(source_label)), type(source_type) {}
  std::string attributes() const override { return label; }
  Type result_type(std::span<const Type> inputs) const override;

  const std::string label;
  const Type type;
};

// The caller fills it before each run.
class Input final : public Source {
 public:
  using Source::Source;
  std::string name() const override { return "Input"; }
};

// Memory that each sequence keeps from run to run.
class State final : public Source {
 public:
  State(std::string state_label, int64_t block_bytes)
      : Source(std::move(state_label), {Element::state, {}, block_bytes}) {}
  std::string name() const override { return "State"; }
};

// What a matrix does in its model, as far as that decides its format.
enum class Role : uint8_t {
  other,
  vocabulary,  // The embedding table or the output head.
  sensitive,   // Feeds attention or a convolution, or lies in the last layer.
};

// A packed matrix, or one row of floats. It holds no data, only the way to read it. So passes can
// merge and reorder weights freely, and packing streams them a row at a time.
class Constant final : public Source {
 public:
  // Any number of threads may call it at once.
  using RowReader = std::function<void(int64_t row, std::span<float> values)>;

  // The label is unique in the graph, and names the stored tensor.
  Constant(std::string constant_label, const Type& constant_type, RowReader reader,
           Role matrix_role = Role::other)
      : Source(std::move(constant_label), constant_type),
        read_row(std::move(reader)),
        role(matrix_role) {}
  std::string name() const override { return "Constant"; }

  // A multiple of 64.
  int64_t stored_bytes() const;

  const RowReader read_row;
  const Role role;
};

// The caller reads it after each run.
class Output final : public Operator {
 public:
  explicit Output(std::string output_label) : label(std::move(output_label)) {}
  std::string name() const override { return "Output"; }
  std::string attributes() const override { return label; }
  Type result_type(std::span<const Type> inputs) const override;
  std::optional<int64_t> view_offset() const override { return 0; }

  const std::string label;
};

// The inputs and the output of a language model.
inline constexpr const char* token_input = "input_ids";
inline constexpr const char* position_input = "positions";
inline constexpr const char* logits_output = "logits";

}  // namespace thinbit
