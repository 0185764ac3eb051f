// Merges partial sums and finishes them, in blocks that suit their shape.
#pragma once

#include "kernels/bodies/elementwise.h"
#include "kernels/bodies/epilogue.h"
#include "kernels/bodies/pack.h"

namespace thinbit {

template <class Isa>
class ReduceBody {
  using S = Simd<Isa>;
  using F = Finisher<Isa>;

 public:
  static void run(const Partials& partials, const Finish& finish, int64_t rows) noexcept {
    if (finish.packing != nullptr) return run_and_pack(partials, finish, rows);
    if (finish.is_gated || finish.activation > last_common || !F::is_of_floats(finish)) {
      return run_any(partials, finish, rows);
    }
    if (partials.count > 8 && rows * finish.columns > piece / 2 &&
        (rows == 1 || partials.row_stride == finish.columns)) {
      return run_in_pieces(partials, finish, rows);
    }
    with_activation<static_cast<int>(last_common) + 1>(
        finish.activation, [&](auto kind) THINBIT_LAMBDA {
          if (rows == 1) return run_wide<kind.value, true>(partials, finish, 1);
          if (finish.columns >= wide) return run_wide<kind.value, false>(partials, finish, rows);
          const int64_t last = (rows - 2) / together * together;
          if (last > 0) run_rows<kind.value, together>(partials, finish, {0, last});
          run_narrow<kind.value>(partials, finish, last, rows);
        });
  }

 private:
  // The activations up to this have code of their own.
  static constexpr Activation last_common = Activation::relu;
  // So many vectors at once hide the latency of an activation: of one row if it has them, and
  // otherwise of as many rows.
  static constexpr int together = 4;
  static constexpr int64_t wide = together * Isa::lanes;
  static constexpr int64_t piece = 6144;

  [[gnu::noinline]] static void run_any(const Partials& partials, const Finish& finish,
                                        int64_t rows) {
    Partials block = partials;
    for (int64_t first = 0; first < rows; first += 30, block.sums += 30 * block.row_stride) {
      F::run(finish, block, {first, S::least(first + 30, rows)}, {0, 2 * finish.columns});
    }
  }

  // One row has a function of its own, whose start is shorter.
  template <Activation Kind, bool IsOneRow>
  [[gnu::noinline]] static void run_wide(const Partials& partials, const Finish& given,
                                         int64_t rows) {
    const Finish finish = F::of_floats(given, Kind);
    const typename F::Source source{partials};
    for (int64_t row = 0; row < (IsOneRow ? 1 : rows); ++row) {
      int64_t column = 0;
      for (; column + wide <= finish.columns; column += wide) {
        F::template run_block<1, together>(finish, source, row, column, Isa::lanes);
      }
      F::template run_rows<1>(finish, source, {row, row + 1}, {column, finish.columns});
    }
  }

  // For the last rows, from two to one more than a block.
  template <Activation Kind, int Rows = 2>
  THINBIT_INLINE static void run_narrow(const Partials& partials, const Finish& finish,
                                        int64_t first, int64_t rows) {
    if constexpr (Rows < together + 1) {
      if (rows - first > Rows) return run_narrow<Kind, Rows + 1>(partials, finish, first, rows);
    }
    run_rows<Kind, Rows>(partials, finish, {first, rows});
  }

  template <Activation Kind, int Rows>
  [[gnu::noinline]] static void run_rows(const Partials& partials, const Finish& finish,
                                         Range rows) {
    F::template run_rows<Rows>(F::of_floats(finish, Kind), {partials}, rows, {0, finish.columns});
  }

  // For floats.
  THINBIT_INLINE static Finish starting_at(Finish finish, int64_t row, int64_t column) {
    for (Operand* operand : {&finish.residual, &finish.output}) {
      if (operand->data != nullptr) operand->data = F::address(*operand, row, column);
    }
    if (finish.bias != nullptr) finish.bias += column;
    return finish;
  }

  // The CPU fetches only a few long streams ahead, so many partials go through L1 one by one.
  [[gnu::noinline]] static void run_in_pieces(const Partials& partials, const Finish& finish,
                                              int64_t rows) {
    alignas(64) float sums[piece];
    const int64_t width = S::least(finish.columns, piece);
    for (int64_t row = 0; row < rows; row += piece / width) {
      for (int64_t column = 0; column < finish.columns; column += width) {
        Finish part = starting_at(finish, row, column);
        part.columns = S::least(width, finish.columns - column);
        const int64_t count = S::least(piece / width, rows - row);
        const float* const first = partials.sums + row * partials.row_stride + column;
        for (int64_t i = 1; i < partials.count; ++i) {
          Elementwise<Isa>::add(i == 1 ? first : sums, first + i * partials.stride, sums,
                                count * part.columns);
        }
        run({sums, part.columns}, part, count);
      }
    }
  }

  [[gnu::noinline]] static void run_and_pack(const Partials& given, const Finish& finish,
                                             int64_t rows) {
    alignas(64) float results[max_packed_results];
    Partials partials = given;
    for (int64_t row = 0; row < rows; ++row, partials.sums += partials.row_stride) {
      Finish one = starting_at(finish, row, 0);
      auto* const packed = static_cast<std::byte*>(one.output.data);
      one.output.data = results;
      one.packing = nullptr;
      run(partials, one, 1);
      PackBody<Isa>::run(*finish.packing, results, packed);
    }
  }
};

}  // namespace thinbit
