#include "formats/gguf_rows.h"

#include <algorithm>

#include "base/error.h"
#include "base/sizes.h"
#include "formats/gguf_blocks.h"

namespace thinbit {
namespace {

StoredTensor checked_rows(const GgufTensor& tensor) {
  const GgufType& type = gguf_type(tensor.type);
  const Shape& shape = tensor.shape;
  const int64_t weights = element_count(shape);
  require(weights > 0, "its shape {} is empty", format_shape(shape));
  require((shape.empty() ? 1 : shape.back()) % type.block_weights == 0,
          "the rows of its shape {} are not whole {} blocks of {} weights", format_shape(shape),
          type.name, type.block_weights);
  const int64_t bytes = checked_multiply(weights / type.block_weights, type.block_bytes);
  std::vector<float> tail(type.format.scales == Scales::channel ? 1 : 0);
  const std::span tail_bytes = std::as_writable_bytes(std::span(tail));
  require(bytes <= tensor.room - std::ssize(tail_bytes),
          "it needs {} bytes but has {}, so the file is cut short or damaged",
          bytes + tail_bytes.size(), tensor.room);
  tensor.file->read_at(tensor.offset + bytes, tail_bytes);

  const int64_t rows = shape.size() == 2 ? shape[0] : 1;
  const auto read_row = [&type, tensor, tail, inputs = weights / rows, row_bytes = bytes / rows](
                            int64_t index, WeightRow& row) {
    // Every type's blocks have an even size.
    std::vector<uint16_t> blocks(row_bytes / 2);
    tensor.file->read_at(tensor.offset + index * row_bytes,
                         std::as_writable_bytes(std::span(blocks)));
    row.reset(type.format, inputs);
    type.unpack(reinterpret_cast<const uint8_t*>(blocks.data()), row);
    if (!tail.empty()) row.scales.coarse = tail;
    require(
        type.format.encoding != Encoding::ternary || std::ranges::max(row.codes) <= ternary_code(1),
        "{}: tensor {} holds a 2, which is not ternary: the file is damaged",
        tensor.file->path().native(), tensor.name);
  };
  return {shape, type.format, read_row};
}

}  // namespace

StoredTensor stored_tensor(const GgufTensor& tensor) {
  try {
    return checked_rows(tensor);
  } catch (const Error& error) {
    fail("{}: cannot read tensor {}: {}", tensor.file->path().native(), tensor.name, error.what());
  }
}

}  // namespace thinbit
