// The Attention op, in the simple ops that other files spell it with. A pass fuses both alike.
#include <algorithm>
#include <cmath>

#include "frontends/onnx/call.h"
#include "ops/norms.h"

namespace thinbit {
namespace {

// To [batch, heads, tokens, width].
Tensor by_heads(const Call& call, const Tensor& x, const char* attribute) {
  if (x.rank() == 4) return x;
  const int64_t heads = call.integer(attribute);
  require(x.rank() == 3 && heads > 0, "needs four axes, or three and {}", attribute);
  return call.make.reshape(x, {x.shape()[0], x.shape()[1], heads, x.shape()[2] / heads})
      .permuted({0, 2, 1, 3});
}

// Runs of query heads share a head of keys and values.
Tensor repeated(const Call& call, const Tensor& x, int64_t heads) {
  const Shape& shape = x.shape();
  require(shape[1] > 0 && heads % shape[1] == 0, "{} heads cannot share {}", heads, shape[1]);
  const Tensor spread = call.make.reshape(x, {shape[0], shape[1], 1, shape[2], shape[3]})
                            .expanded({shape[0], shape[1], heads / shape[1], shape[2], shape[3]});
  return call.make.reshape(spread, {shape[0], heads, shape[2], shape[3]});
}

std::optional<Tensor> mask_of(const Call& call, int64_t queries, int64_t keys) {
  std::optional<Tensor> mask;
  if (call.has(3)) {
    require(call[3].rank() > 0 && call[3].shape().back() == keys,
            "a mask that is shorter than the keys is unsupported");
    mask = is_float(call[3].dtype) ? call[3]
                                   : call.make.formula("Mask", DType::f32, {call[3]}, [](float x) {
                                       return x != 0 ? 0 : -INFINITY;
                                     });
  }
  if (call.integer("is_causal") == 0) return mask;
  const auto counting = [&](const Shape& shape) {
    return call.make.constant(Array::of(shape, all_axes(shape[0])));
  };
  const Tensor causal =
      call.make.formula("Mask", DType::f32, {counting({queries, 1}), counting({keys})},
                        [](int64_t query, int64_t key) { return key <= query ? 0 : -INFINITY; });
  return mask ? call.make.binary(Operation::add, *mask, causal) : causal;
}

}  // namespace

Tensor attention(const Call& call) {
  require(!call.has(4) && !call.has(5) && !call.has(6) && call.get("softcap", 0.0F) == 0 &&
              call.integer("left_window_size", -1) < 0 && call.integer("right_window_size", -1) < 0,
          "caches, key lengths, windows and softcap are unsupported");
  TensorBuilder& make = call.make;
  const Tensor queries = by_heads(call, call[0], "q_num_heads");
  const Tensor keys = repeated(call, by_heads(call, call[1], "kv_num_heads"), queries.shape()[1]);
  const Tensor values = repeated(call, by_heads(call, call[2], "kv_num_heads"), queries.shape()[1]);
  Tensor scores =
      make.binary(Operation::multiply, make.matmul(queries, keys.transposed(), ""),
                  call.get("scale", 1 / std::sqrt(static_cast<float>(queries.shape()[3]))));
  if (const auto mask = mask_of(call, queries.shape()[2], keys.shape()[2]))
    scores = make.binary(Operation::add, scores, *mask);
  // A query that sees nothing gives zeros.
  const Tensor weights =
      make.formula("ZeroNaN", scores.dtype, {make.along(std::make_shared<Softmax>(), scores, {3})},
                   [](float x) { return std::isnan(x) ? 0 : x; });
  const Tensor result = make.matmul(weights, values, "");
  if (call[0].rank() == 4) return result;
  const Shape& shape = result.shape();
  return make.reshape(result.permuted({0, 2, 1, 3}), {shape[0], shape[2], shape[1] * shape[3]});
}

}  // namespace thinbit
