// A model's tensors, whatever files hold them, under the names that transformers gives them.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "tensor/dtype.h"
#include "tensor/weight_row.h"

namespace thinbit {

struct StoredTensor {
  // A matrix is [channels, inputs]. A tensor of any other rank is read as one row.
  Shape shape;
  // That of every row, unless it was guessed from a sample: a row that does not fit is floats.
  // Nullopt if the rows are computed, and so have no format worth keeping.
  std::optional<WeightFormat> format;
  // Keeps its files open, so it may outlive the Weights.
  RowReader read_row;
  // If this is not empty, place i of a row is for the input input_order[i].
  std::vector<int32_t> input_order = {};
};

class Weights {
 public:
  virtual ~Weights() = default;

  // Nullopt if there is no such tensor. Throws if it is of a kind that cannot be read.
  virtual std::optional<StoredTensor> find(const std::string& name) const = 0;

  // What the files call the tensor, for errors.
  virtual std::string stored_name(const std::string& name) const { return name; }

  // Every file that the tensors depend on. The first one stands for them all in errors.
  virtual std::vector<std::filesystem::path> files() const = 0;

  // Called once the graph has all the tensors that it needs. Throws if one that was never found
  // would have changed the model's results.
  virtual void check_all_used() const {}
};

}  // namespace thinbit
