#include "kernels/kernels.h"

#include <sys/auxv.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/sizes.h"

namespace thinbit {

// Each is defined by a file in isa/, and is constant data: nothing in those files runs unasked.
extern const Kernels portable_kernels;
#ifdef __x86_64__
extern const Kernels avx2_kernels;
extern const Kernels avx2_vnni_kernels;
extern const Kernels avx512_kernels;
extern const Kernels avx512_bf16_kernels;
extern const Kernels avx512_zen_kernels;
#elif defined(__aarch64__)
extern const Kernels neon_kernels;
extern const Kernels neon_i8mm_kernels;
#endif

namespace {

std::vector<const Kernels*> probe_cpu() {
  std::vector<const Kernels*> found = {&portable_kernels};
#ifdef __x86_64__
  // These also check that the system saves the registers. Every CPU with AVX2 and FMA has F16C.
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return found;
  found.push_back(&avx2_kernels);
  if (__builtin_cpu_supports("avxvnni")) found.push_back(&avx2_vnni_kernels);
  if (__builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
    found.push_back(&avx512_kernels);
    if (!__builtin_cpu_supports("avx512bf16")) return found;
    found.push_back(&avx512_bf16_kernels);
    if (__builtin_cpu_is("amd")) found.push_back(&avx512_zen_kernels);
  }
#elif defined(__aarch64__)
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) == 0) return found;
  found.push_back(&neon_kernels);
  if ((getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0) found.push_back(&neon_i8mm_kernels);
#endif
  return found;
}

}  // namespace

int64_t matmul_scratch_bytes(const PanelLayout& layout) {
  if (!layout.format.is_integer()) return 0;
  // For each channel: each group's scale, offset and start, and the unpacked weights, which take
  // two steps from bit planes. Lookup has two sums for each row.
  const int64_t weight_bytes = layout.format.activations == Activations::bf16 ? 4
                               : layout.format.has_planes()                   ? 2
                                                                              : 1;
  return std::max((layout.padded_inputs * weight_bytes + layout.groups * 3 * 4) * channel_unit,
                  (layout.groups + max_lookup_tile_rows) * 2 * 4 * layout.piece_channels);
}

int64_t slide_scratch_bytes(const Window& window) {
  const auto span = [](const WindowAxis& axis) { return (axis.taps - 1) * axis.dilation + 1; };
  const int64_t outputs = window.x.outputs + slide_pixels;
  const int64_t ring = checked_multiply(span(window.y), outputs * window.x.stride + span(window.x));
  return checked_multiply(window.taps() + slide_batch + outputs + ring, chunk_bytes);
}

int64_t attend_scratch_bytes(const CacheLayout& cache) {
  return 2 * max_attend_rows * cache.padded_width * int64_t{sizeof(float)};
}

std::span<const Kernels* const> available_kernels() {
  static const std::vector<const Kernels*> kernels = probe_cpu();
  return kernels;
}

const Kernels& choose_kernels(std::string_view isa) {
  const Kernels* chosen = nullptr;
  std::string names;
  for (const Kernels* kernels : available_kernels()) {
    const std::string_view name = kernels->name;
    if (isa == name) return *kernels;
    if (isa.empty() || isa == name.substr(0, name.find('+'))) chosen = kernels;
    names += (names.empty() ? "" : ", ") + std::string(name);
  }
  require(chosen != nullptr, "there are no {} kernels for this CPU; it runs: {}", isa, names);
  return *chosen;
}

}  // namespace thinbit
