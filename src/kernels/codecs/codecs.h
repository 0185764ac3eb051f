// The one place where a weight format becomes a type.
#pragma once

#include "kernels/codecs/byte_codecs.h"
#include "kernels/codecs/float_codecs.h"
#include "kernels/codecs/widening_codecs.h"

namespace thinbit {

// For the two encodings that a KV cache can have.
template <class Isa, class Body>
THINBIT_INLINE void with_float_codec(Encoding encoding, Body body) {
  if (encoding == Encoding::f32) {
    body(F32Codec<Isa>{});
  } else {
    body(Bf16Codec<Isa>{});
  }
}

template <class Isa, size_t Index = 0, class Body>
THINBIT_INLINE void with_codec(const WeightFormat& format, Body body) {
  constexpr auto listed = static_cast<Encoding>(Index);
  constexpr auto kind = listed == Encoding::ternary ? Encoding::int2 : listed;
  if constexpr (Index + 1 < std::tuple_size_v<decltype(encodings)>) {
    if (format.encoding != listed) return with_codec<Isa, Index + 1>(format, body);
  }
  if constexpr (kind == Encoding::f16) {
    body(F16Codec<Isa>{});
  } else if constexpr (traits_of(kind).reach == 0) {
    with_float_codec<Isa>(kind, body);
  } else if (format.activations == Activations::int8) {
    body(ByteCodec<Isa, kind>{});
  } else {
    body(WideningCodec<Isa, kind>{});
  }
}

// Gives the codec that many rows use, on the panels of an integer codec once they are unpacked.
template <class Isa, class Codec, class Body>
THINBIT_INLINE void with_unpacked(const WeightFormat& format, Body body) {
  if constexpr (Codec::inputs_per_word < 4) {
    body(WideCodec<Isa>{});
  } else if constexpr (!Isa::has_pairs || Codec::reach == paired_offset) {
    body(ByteCodec<Isa, Codec::unpacked>{});
  } else if (format.group == min_group) {
    body(PairedCodec<Isa, min_group / 4>{});
  } else {
    body(PairedCodec<Isa, 8>{});
  }
}

}  // namespace thinbit
