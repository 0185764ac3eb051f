// What a plan asks of one part of a model, and the weight format that this gives a matrix.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ops/sources.h"

namespace thinbit {

enum class Bits : uint8_t { f32, bf16, int8, int6, int5, int4, int3, int2, ternary, int1, stored };

struct Precision {
  // Takes a plan's name, such as A_BF16_W_INT4, or a short one, such as int4, which has int8
  // activations. Throws for any other.
  static Precision named(std::string_view name);
  std::string name() const;
  std::string_view short_name() const;

  bool operator==(const Precision& other) const { return name() == other.name(); }

  Bits weights = Bits::int8;
  Activations activations = Activations::int8;  // Float weights have their own.
};

// A matrix that is stored with as many bits as are asked for keeps its values.
WeightFormat format_for(Precision precision, const Role& role, Phase phase, int64_t inputs);

}  // namespace thinbit
