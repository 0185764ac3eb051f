// The ops at the edges of a graph.
#pragma once

#include <functional>
#include <string>

#include "ops/step.h"
#include "tensor/weight_row.h"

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
  using Source::Source;
  static Type kv_cache(Encoding encoding, int64_t heads, int64_t head_width);
  std::string name() const override { return "State"; }

  int64_t block_bytes() const;
};

inline constexpr int64_t max_layers = 4096;

// The parts of a language model that a plan gives precisions to.
enum class Part : uint8_t { pre, post, conv, embedding, head };

// The layer of an imported graph that some channels of a matrix come from.
struct Origin {
  std::string layer;
  std::string node;            // Each group of a convolution is a layer.
  std::vector<float> factors;  // For each channel, what has been folded into its weights.
};

// What a matrix does in its model, as far as that decides its format.
struct Role {
  Part part = Part::post;
  int64_t layer = 0;
  // Whether it feeds attention or a convolution, or lies in the last layer.
  bool is_sensitive = false;
  // Its formats in the model's own files, if keeping them would keep its values.
  std::optional<Packing> stored = std::nullopt;
  std::vector<Origin> origins = {};  // In an imported graph: of its runs of channels.
  bool varies = false;  // Whether its values may change with the graph's inputs or their shapes.
};

// A packed matrix, or one row of floats. It holds no data, only the way to read it. So passes can
// merge and reorder weights freely, and packing streams them a row at a time.
class Constant : public Source {
 public:
  // As a RowReader. If the row is at hand in several formats, `wanted` picks one.
  using Reader = std::function<void(const WeightFormat& wanted, int64_t index, WeightRow& row)>;

  // Constants with one label have the same values, and share their bytes where their formats agree.
  Constant(std::string constant_label, const Type& constant_type, Reader reader,
           Role matrix_role = {})
      : Source(std::move(constant_label), constant_type),
        read_row(std::move(reader)),
        role(matrix_role) {}
  std::string name() const override { return "Constant"; }

  // The same matrix in other formats.
  std::shared_ptr<const Constant> repacked(const Packing& packing) const;

  // The name and the size, a multiple of 64, of the bytes that a phase reads.
  std::string tensor_name(Phase phase) const;
  int64_t tensor_bytes(Phase phase) const;

  const Reader read_row;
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
inline const Type token_column{Element::i32, {Symbol::tokens}, 1};
inline constexpr const char* token_input = "input_ids";
inline constexpr const char* position_input = "positions";
inline constexpr const char* logits_output = "logits";

}  // namespace thinbit
