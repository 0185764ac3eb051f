// Arithmetic on whole matrices, element by element or down their columns.
#pragma once

#include "kernels/bodies/operands.h"
#include "kernels/kernels.h"

namespace thinbit {

template <class Isa>
class CombineBody {
  using S = Simd<Isa>;
  using Floats = typename Isa::Floats;

 public:
  template <int Index = 0>
  static void run(const Combine& combine, int64_t rows) noexcept {
    constexpr auto kind = static_cast<Operation>(Index);
    if constexpr (Index + 1 < operation_count) {
      if (combine.operation != kind) return run<Index + 1>(combine, rows);
    }
    if constexpr (kind == Operation::multiply) {
      const bool has_one_row = combine.b.stride == 0 && combine.b.scales == nullptr;
      if (has_one_row && !combine.has_one_column && combine.result.scales != nullptr) {
        return combine.a.scales == nullptr ? scale_to_bytes<false>(combine, rows)
                                           : scale_to_bytes<true>(combine, rows);
      }
    }
    run_blocks<kind>(combine, rows);
  }

  static void sum_rows(const Operand& in, int64_t rows, int64_t columns, float* out) noexcept {
    S::sweep(columns, [&](int64_t column, int64_t count) THINBIT_LAMBDA {
      const Columns<Isa> from(in, column, count);
      Floats sums[4] = {};
      int64_t row = 0;
      for (; row + 4 <= rows; row += 4) {
        from.template load<4>(row, [&](int64_t r, Floats x) { sums[r] += x; });
      }
      for (; row < rows; ++row) sums[0] += from.load(row);
      S::store(out + column, (sums[0] + sums[1]) + (sums[2] + sums[3]), count);
    });
  }

 private:
  // For a squeeze-and-excite block. With constants, its loop is free of tests.
  template <bool ReadsBytes>
  [[gnu::noinline]] static void scale_to_bytes(Combine combine, int64_t rows) {
    combine.a.scales = S::known(combine.a.scales, ReadsBytes);
    combine.b = {combine.b.data};
    combine.has_one_column = false;
    combine.result.scales = S::known(combine.result.scales, true);
    run_blocks<Operation::multiply>(combine, rows);
  }

  template <Operation Kind>
  THINBIT_INLINE static void run_blocks(const Combine& combine, int64_t rows) {
    // A block of rows stays in L1 while each vector of columns passes over it.
    for (int64_t first = 0; first < rows; first += 32)
      run_rows<Kind>(combine, {first, S::least(first + 32, rows)});
  }

  template <Operation Kind>
  THINBIT_INLINE static void run_rows(const Combine combine, Range rows) {
    S::sweep(combine.columns, [&](int64_t column, int64_t count) THINBIT_LAMBDA {
      const Columns<Isa> a(combine.a, column, count);
      const Columns<Isa> b(combine.b, column, count);
      const Columns<Isa> result(combine.result, column, count);
      const auto run = [&]<int Rows>(int64_t row) THINBIT_LAMBDA {
        Floats x[Rows];
        const auto apply = [&](int64_t r, Floats second) { x[r] = applied<Kind>(x[r], second); };
        a.template load<Rows>(row, [&](int64_t r, Floats first) { x[r] = first; });
        if (combine.has_one_column) {
          const auto* const numbers = static_cast<const float*>(combine.b.data);
          THINBIT_UNROLL
          for (int64_t r = 0; r < Rows; ++r)
            apply(r, S::splat(numbers[(row + r) * combine.b.stride]));
        } else if constexpr (Kind != Operation::first) {
          b.template load<Rows>(row, apply);
        }
        result.template store<Rows>(row, x);
      };
      int64_t row = rows.begin;
      for (; row + 4 <= rows.end; row += 4) run.template operator()<4>(row);
      for (; row < rows.end; ++row) run.template operator()<1>(row);
    });
  }

  template <Operation Kind>
  THINBIT_INLINE static Floats applied(Floats a, Floats b) {
    using enum Operation;
    if constexpr (Kind == first) return a;
    if constexpr (Kind == add) return a + b;
    if constexpr (Kind == subtract) return a - b;
    if constexpr (Kind == multiply) return a * b;
    if constexpr (Kind == divide) return a / b;
    // Only a NaN is not at least minus infinity.
    if constexpr (Kind == maximum) return a >= -__builtin_inff() ? S::greatest(a, b) : a;
    if constexpr (Kind == minimum) return a >= -__builtin_inff() ? S::least(a, b) : a;
  }
};

}  // namespace thinbit
