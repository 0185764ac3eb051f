// A constant that is an array in memory, so that front ends and passes can read it.
#pragma once

#include <mutex>

#include "ops/sources.h"
#include "tensor/array.h"

namespace thinbit {

// How the numbers of an array were quantized: (code - zero) x scale, for integers of so many bits.
struct StoredCodes {
  // Of the element that is so far along.
  std::function<float(int64_t index)> scale;
  std::function<int64_t(int64_t index)> zero;  // Counted from the lowest code.
  int bits;
  int64_t channel_stride;  // Of the axis on which those change, or 0.
  int64_t block;           // How many along it share them; 0 unless they change on the others too.
  bool is_symmetric;
};

class Literal final : public Constant {
 public:
  // Gives f32 or i64, as the type has it. It is called at most once, and only if need be.
  using Loader = std::function<Array()>;

  Literal(const Type& literal_type, Loader load, bool varies,
          std::optional<StoredCodes> stored_codes = {});
  std::string name() const override { return "Literal"; }

  const Array& array() const;

  const std::optional<StoredCodes> codes;

 private:
  Loader load_;
  mutable std::once_flag once_;
  mutable std::optional<Array> array_;
};

Node* make_literal(Graph& graph, const Array& array, int64_t columns, bool varies = true);
Node* make_row(Graph& graph, std::span<const float> values);

// Empty unless the node is one constant row of floats.
std::span<const float> row_of(const Node* node);

}  // namespace thinbit
