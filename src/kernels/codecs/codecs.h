// The one place where an encoding becomes a type.
#pragma once

#include "kernels/codecs/float_codecs.h"
#include "kernels/codecs/integer_codecs.h"

namespace thinbit {

template <class Isa, class Body>
THINBIT_INLINE void with_float_codec(Encoding encoding, Body body) {
  if (encoding == Encoding::f32) {
    body(F32Codec<Isa>{});
  } else {
    body(Bf16Codec<Isa>{});
  }
}

template <class Isa, class Body>
THINBIT_INLINE void with_codec(Encoding encoding, Body body) {
  switch (encoding) {
    case Encoding::f32:
    case Encoding::bf16:
      return with_float_codec<Isa>(encoding, body);
    case Encoding::int8:
      return body(Int8Codec<Isa, false>{});
    case Encoding::int8_bounded:
      return body(BoundedInt8Codec<Isa>{});
    case Encoding::int7:
      return body(Int7Codec<Isa>{});
    case Encoding::int6:
      return body(Int6Codec<Isa>{});
    case Encoding::int4:
      return body(Int4Codec<Isa>{});
  }
}

}  // namespace thinbit
