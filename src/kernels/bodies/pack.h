// Packs a row of inputs for a weight format.
#pragma once

#include "kernels/bodies/pack_bytes.h"
#include "kernels/bodies/pack_floats.h"
#include "kernels/codecs/codecs.h"

namespace thinbit {

template <class Isa>
class PackBody {
 public:
  static void run(const PanelLayout& layout, const float* row, std::byte* packed) noexcept {
    with_codec<Isa>(layout.format, [&]<class Codec>(Codec) {
      if constexpr (Codec::is_integer) {
        with_unpacked<Isa, Codec>(layout.format, [&]<class Unpacked>(Unpacked) {
          run_groups<Unpacked>(layout, row, Codec::reach, packed);
        });
      } else {
        FloatPacker<Isa, Codec>::run(layout, row, 1, packed);
      }
    });
  }

 private:
  template <class Codec, int Group = max_group>
  static void run_groups(const PanelLayout& layout, const float* row, int reach,
                         std::byte* packed) {
    if constexpr (Group > min_group && Group > Codec::block_inputs) {
      if (layout.format.group < Group) {
        return run_groups<Codec, Group / 2>(layout, row, reach, packed);
      }
    }
    if constexpr (Codec::inputs_per_word == 4) {
      BytePacker<Isa, Codec, Group>::run(layout, row, packed);
    } else {
      FloatPacker<Isa, Codec>::template run_groups<Group>(layout, row, static_cast<float>(reach),
                                                          packed);
    }
  }
};

}  // namespace thinbit
