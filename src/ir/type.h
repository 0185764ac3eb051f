// The type of a value in a graph. Every value is a matrix.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "tensor/grid.h"
#include "tensor/weight_format.h"

namespace thinbit {

// A number of rows that is known only at run time. Position is data, never shape.
enum class Symbol : uint8_t {
  none,
  tokens,   // A row for each new token, of any number of sequences.
  outputs,  // The last few of each sequence's new tokens: those whose results are wanted.
};
inline constexpr int symbol_count = 3;

struct Dim {
  Symbol symbol = Symbol::none;
  int64_t size = 1;  // If there is no symbol.

  auto operator<=>(const Dim&) const = default;
};

enum class Element : uint8_t {
  f32,
  i32,
  i64,
  u8,  // On a Grid.
  // A part of each block of a sequence's memory. With a packing it is a KV cache, with a row for
  // each head; without, so many rows of floats.
  state,
};

// Whether a token came in a prompt or was generated. That picks the weights for its row.
enum Phase : uint8_t { prompt_phase, generated_phase, phase_count };
inline constexpr std::array phases = {prompt_phase, generated_phase};

// By Phase.
using Packing = std::array<WeightFormat, phase_count>;

// The one format, or both.
std::string packing_name(const Packing& packing);

struct Type {
  Element element = Element::f32;
  Dim rows;
  int64_t columns = 0;
  // A constant with this is stored in panels; other values are rows packed for such weights.
  std::optional<Packing> packing = std::nullopt;
  std::shared_ptr<const Grid> grid = nullptr;

  // These three are for values that are not packed, and the first for a constant number of rows.
  int64_t count() const { return rows.size * columns; }
  int64_t element_bytes() const {
    return element == Element::u8 ? 1 : element == Element::i64 ? 8 : 4;
  }
  int64_t row_bytes() const { return columns * element_bytes(); }
  // What bytes stand for; any other type stays as it is.
  Type as_floats() const { return grid ? Type{Element::f32, rows, columns} : *this; }
  bool is_plain_f32() const { return element == Element::f32 && !packing; }
  bool is_matrix() const {
    return element == Element::f32 && packing && rows.symbol == Symbol::none;
  }
  bool depends_on_phase() const { return packing && packing->front() != packing->back(); }
  std::string text() const;
  bool operator==(const Type&) const = default;
};

}  // namespace thinbit
