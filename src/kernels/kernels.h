// The kernels of one instruction set, as a table of plain functions. Templates stop here.
//
// A kernel neither allocates nor schedules, and touches nothing outside the ranges it is given.
// Each output is summed in an order that the shape alone fixes, so it does not depend on how the
// caller cuts the work or on which other rows are there.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "kernels/attention_layout.h"
#include "kernels/finish.h"
#include "tensor/window.h"

namespace thinbit {

// What multiplying bytes on a grid may assume of the weights. The sums are the same either way.
enum class ByteInputs : uint8_t { none, any_weights, bounded_weights };

struct Matmul {
  PanelLayout layout;
  const std::byte* weights = nullptr;
  // Rows from Kernels::pack, which leaves f32 as it is; or bytes on a grid.
  const std::byte* inputs = nullptr;
  int64_t input_stride = 0;  // In bytes.
  // Which of the padded inputs to sum over. Only multiples of two_level_span may cut them.
  Range depth{};
  Finish finish;
  // With bit planes, up to this many rows use table lookup, and more use dot products.
  int64_t lookup_rows = 0;
  // With any, the sums are integers, in the bits of floats.
  ByteInputs byte_inputs = ByteInputs::none;
};

struct Patches {
  Window window;
  const std::byte* pixels = nullptr;
  int64_t stride = 0;  // In bytes.
  int64_t pixel_bytes = 0;
  const std::byte* padding = nullptr;  // The pixel that lies outside the image.
};

struct Slide {
  Window window;
  Operand input;
  Operand weights;  // Floats, with a row for each tap. Without them it takes the maximum.
  Finish finish;
};
// So many pixels are summed at once, and at least so many are finished at once.
inline constexpr int slide_pixels = 7;
inline constexpr int64_t slide_batch = 42;

enum class Operation : uint8_t { first, add, subtract, multiply, divide, maximum, minimum };
inline constexpr int operation_count = 7;

// result = operation(a, b). A stride may be 0.
struct Combine {
  Operation operation = Operation::first;
  Operand a;
  Operand b;
  bool has_one_column = false;  // Whether b has one float for each row.
  Operand result;
  int64_t columns = 0;
};

// Attention of one KV head of one sequence. Query row r is head r % heads of token r /
// heads.
struct Attend {
  CacheLayout cache;
  std::byte* const* blocks = nullptr;
  int64_t head_offset = 0;  // Of this KV head in each block.
  int64_t heads = 1;        // Query heads that share it.
  int64_t position = 0;     // Of token 0.
  int64_t window = 0;       // How many positions a token sees, with its own; 0 for all.
  int64_t length = 0;       // If set, attention is not causal: a token sees this many positions.
  float scale = 1;
  const float* mask = nullptr;  // Added to the scores: `length` numbers for each row.
  int64_t mask_stride = 0;
  const float* queries = nullptr;
  int64_t query_stride = 0;
  float* output = nullptr;
  int64_t output_stride = 0;
};

inline constexpr int64_t max_attend_rows = 60;
inline constexpr int max_lookup_tile_rows = 3;

// Scratch memory is aligned to 64 bytes.
int64_t matmul_scratch_bytes(const PanelLayout& layout);
int64_t slide_scratch_bytes(const Window& window);
int64_t attend_scratch_bytes(const CacheLayout& cache);

struct Kernels {
  const char* name;
  int64_t tile_rows;
  // Matmul takes channels in multiples of this, or in the whole tiles of a format with planes.
  int64_t strip_channels;
  int vector_bytes;  // Those planes must have this.
  // Up to how many rows lookup is the faster algorithm for bit planes of 1 bit. 0 if it never is.
  int64_t lookup_rows;

  void (*pack)(const PanelLayout& layout, const float* row, std::byte* packed) noexcept;
  void (*matmul)(const Matmul& matmul, Range rows, Range channels, std::byte* scratch) noexcept;
  // The output may be the first partial.
  void (*reduce)(const Partials& partials, const Finish& finish, int64_t rows) noexcept;
  // Writes the taps of each output pixel, one after the other.
  void (*gather)(const Patches& patches, Range rows, std::byte* to, int64_t stride) noexcept;
  // The lines are those of all the output's images.
  void (*slide)(const Slide& slide, Range lines, Range channels, std::byte* scratch) noexcept;
  void (*combine)(const Combine& combine, int64_t rows) noexcept;
  void (*sum_rows)(const Operand& in, int64_t rows, int64_t columns, float* out) noexcept;
  // As CacheLayout::store does for the first tokens of a block, with zeros up to a whole panel.
  void (*pack_cache)(const CacheLayout& cache, const Operand& keys, const Operand& values,
                     int64_t tokens, std::byte* head) noexcept;
  // At most max_attend_rows query rows.
  void (*attend)(const Attend& attend, Range rows, std::byte* scratch) noexcept;

  // In these, `out` may be the same as an input.
  void (*add)(const float* a, const float* b, float* out, int64_t count) noexcept;
  void (*multiply)(const float* a, const float* b, float* out, int64_t count) noexcept;
  void (*multiply_add)(const float* a, const float* b, const float* c, float* out,
                       int64_t count) noexcept;
  void (*activate)(Activation kind, const float* in, float* out, int64_t count) noexcept;
  void (*rms_norm)(const float* in, const float* weight, float epsilon, float* out,
                   int64_t count) noexcept;
  void (*layer_norm)(const float* in, const float* weight, const float* bias, float epsilon,
                     float* out, int64_t count) noexcept;
  void (*softmax)(const float* in, float* out, int64_t count) noexcept;
  // Turns each pair (i, i + half) by an angle; `table` has `half` cosines, then as many sines.
  void (*rope)(const float* in, const float* table, float* out, int64_t half) noexcept;
  float (*maximum)(const float* in, int64_t count) noexcept;  // NaN if any input is not finite.

  // Probes of the CPU's limits. Each spin returns how many multiply-adds it did.
  int64_t (*spin[arithmetic_count])(int64_t rounds) noexcept;
  uint32_t (*read_memory)(const std::byte* data, int64_t bytes) noexcept;
};

// Those that this CPU can run, the fastest last.
std::span<const Kernels* const> available_kernels();

// `isa` is a whole name, or else its part before the "+" for the fastest such variant. Empty gives
// the fastest of all.
const Kernels& choose_kernels(std::string_view isa);

}  // namespace thinbit
