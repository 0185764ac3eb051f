// Loops that do nothing but multiply, or read. Kernels are judged as shares of their speed.
#pragma once

#include "kernels/bodies/tile.h"
#include "kernels/vectors.h"

namespace thinbit {

template <class Isa, class Codec>
int64_t spin(int64_t rounds) noexcept {
  constexpr int chains = 12;
  typename Codec::Sums sums[chains] = {};
  typename Isa::Words weights{};
  typename Isa::Words inputs{};
  Simd<Isa>::pin(inputs);
  for (int64_t round = 0; round < rounds; ++round) {
    THINBIT_UNROLL
    for (int chain = 0; chain < chains; ++chain) {
      Simd<Isa>::pin(weights);
      sums[chain] = Codec::dot(sums[chain], weights, inputs);
      Simd<Isa>::pin(sums[chain]);
    }
  }
  return rounds * chains * Isa::lanes * Codec::block_inputs / Codec::steps;
}

template <class Isa>
uint32_t read_memory(const std::byte* data, int64_t bytes) noexcept {
  using Words = typename Isa::Words;
  Words sums{};
  for (int64_t line = 0; line + chunk_bytes <= bytes; line += chunk_bytes) {
    __builtin_prefetch(data + line + prefetch_bytes);
    THINBIT_UNROLL
    for (int64_t part = 0; part < chunk_bytes; part += Isa::vector_bytes) {
      sums += Simd<Isa>::template load<Words>(data + line + part);
    }
  }
  return Simd<Isa>::sum_across(sums)[0];
}

}  // namespace thinbit
