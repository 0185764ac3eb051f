// The KV cache and causal attention over it.
#pragma once

#include "ops/step.h"

namespace thinbit {

inline constexpr int64_t max_head_width = 4096;

// Throws unless the type is that of a KV cache.
CacheLayout cache_layout(const Type& state);

// (state, keys, values) -> the state, with these tokens in it.
class CacheWrite final : public Operator {
 public:
  std::string name() const override { return "CacheWrite"; }
  Type result_type(std::span<const Type> inputs) const override;
  std::unique_ptr<Step> bind(Binding binding) const override;
  std::optional<int64_t> view_offset() const override { return 0; }
};

// (queries, state). Runs of query heads share a KV head.
class Attention final : public Operator {
 public:
  Attention(float score_scale, int64_t positions) : scale(score_scale), window(positions) {}
  std::string name() const override { return "Attention"; }
  std::string attributes() const override;
  Type result_type(std::span<const Type> inputs) const override;
  std::unique_ptr<Step> bind(Binding binding) const override;
  bool follows_rows_of(size_t input) const override { return input == 0; }

  const float scale;
  // A token sees this many positions, its own included, or all of them if this is 0.
  const int64_t window;
};

}  // namespace thinbit
