// The list of kernels, for any instruction set.
#pragma once

#include "kernels/bodies/attention.h"
#include "kernels/bodies/combine.h"
#include "kernels/bodies/elementwise.h"
#include "kernels/bodies/gather.h"
#include "kernels/bodies/matmul.h"
#include "kernels/bodies/pack.h"
#include "kernels/bodies/pack_cache.h"
#include "kernels/bodies/probes.h"
#include "kernels/bodies/reduce.h"
#include "kernels/bodies/slide.h"
#include "kernels/kernels.h"

namespace thinbit {

template <class Isa>
consteval Kernels kernel_table() {
  return {
      .name = Isa::name,
      .tile_rows = Isa::tile_rows,
      .strip_channels = MatmulBody<Isa>::strip,
      .vector_bytes = Isa::vector_bytes,
      .lookup_rows = Isa::lookup_rows,
      .pack = PackBody<Isa>::run,
      .matmul = MatmulBody<Isa>::run,
      .reduce = ReduceBody<Isa>::run,
      .gather = GatherBody<Isa>::run,
      .slide = SlideBody<Isa>::run,
      .combine = CombineBody<Isa>::template run<>,
      .sum_rows = CombineBody<Isa>::sum_rows,
      .pack_cache = CachePacker<Isa>::run,
      .attend = attend_body<Isa>,
      .add = Elementwise<Isa>::add,
      .multiply = Elementwise<Isa>::multiply,
      .multiply_add = Elementwise<Isa>::multiply_add,
      .activate = Elementwise<Isa>::activate,
      .rms_norm = Elementwise<Isa>::rms_norm,
      .layer_norm = Elementwise<Isa>::layer_norm,
      .softmax = Elementwise<Isa>::softmax,
      .rope = Elementwise<Isa>::rope,
      .maximum = Elementwise<Isa>::maximum,
      .spin = {spin<Isa, ByteCodec<Isa, Encoding::int7>>, spin<Isa, Bf16Codec<Isa>>,
               spin<Isa, F32Codec<Isa>>},
      .read_memory = read_memory<Isa>,
  };
}

}  // namespace thinbit
