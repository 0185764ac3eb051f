// The KV cache and causal attention over it.
#pragma once

#include "ops/step.h"

namespace thinbit {

struct CacheShape {
  int64_t block_bytes() const { return heads * layout.head_bytes; }

  CacheLayout layout;
  int64_t heads = 1;
};

// (state, keys, values) -> the state, with these tokens in it.
class CacheWrite final : public Operator {
 public:
  explicit CacheWrite(const CacheShape& shape) : shape_(shape) {}
  std::string name() const override { return "CacheWrite"; }
  std::string attributes() const override { return shape_.layout.keys.format.name(); }
  Type result_type(std::span<const Type> inputs) const override;
  std::unique_ptr<Step> bind(Binding binding) const override;
  std::optional<int64_t> view_offset() const override { return 0; }

 private:
  CacheShape shape_;
};

// (queries, state). Runs of query heads share a KV head.
class Attention final : public Operator {
 public:
  // A token sees the last `window` positions, its own included, or all of them if that is 0.
  Attention(const CacheShape& shape, float scale, int64_t window)
      : shape_(shape), scale_(scale), window_(window) {}
  std::string name() const override { return "Attention"; }
  std::string attributes() const override;
  Type result_type(std::span<const Type> inputs) const override;
  std::unique_ptr<Step> bind(Binding binding) const override;
  bool follows_rows_of(size_t input) const override { return input == 0; }

 private:
  CacheShape shape_;
  float scale_;
  int64_t window_;
};

}  // namespace thinbit
