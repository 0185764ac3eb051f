#include "frontends/module.h"

#include <algorithm>

#include "frontends/config.h"

namespace thinbit {

const TensorInfo& Module::tensor(std::string_view part) const {
  const TensorInfo* info = checkpoint->find(name_of(part));
  if (info == nullptr) fail("{}.{} is missing", place(), part);
  return *info;
}

const TensorInfo& Module::tensor(std::string_view part, const Shape& shape) const {
  const TensorInfo& info = tensor(part);
  if (info.shape != shape) {
    fail("{}.{} has the shape {}, but must have {}", place(), part, format_shape(info.shape),
         format_shape(shape));
  }
  return info;
}

const TensorInfo& Module::tensor(std::string_view part, const Shape& shape, DType dtype) const {
  if (const DType stored = tensor(part).dtype; stored != dtype) {
    fail("{}.{} is {}, but must be {}", place(), part, dtype_name(stored), dtype_name(dtype));
  }
  return tensor(part, shape);
}

const Shape& Module::matrix_shape(std::string_view part) const {
  const Shape& shape = tensor(part).shape;
  if (shape.size() != 2 || std::ranges::min(shape) < 1 ||
      std::ranges::max(shape) > max_config_size) {
    fail("{}.{} has the shape {}, but must have two sizes from 1 to {}", place(), part,
         format_shape(shape), max_config_size);
  }
  return shape;
}

std::vector<float> Module::floats(const TensorInfo& info) const {
  std::vector<float> values(element_count(info.shape));
  checkpoint->read_floats(info, 0, values);
  return values;
}

StoredTensor float_tensor(std::shared_ptr<const Checkpoint> checkpoint, const TensorInfo& info) {
  const WeightFormat format{info.dtype == DType::bf16  ? Encoding::bf16
                            : info.dtype == DType::f16 ? Encoding::f16
                                                       : Encoding::f32};
  const int64_t inputs = info.shape.size() == 2 ? info.shape[1] : element_count(info.shape);
  return {info.shape, format,
          [=, &info, files = std::move(checkpoint)](int64_t index, WeightRow& row) {
            row.reset(format, inputs);
            files->read_floats(info, index * inputs, row.values);
          }};
}

}  // namespace thinbit
