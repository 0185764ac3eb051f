// The scalar definition of every weight format: one channel into a packed matrix, and back.
#pragma once

#include <cstddef>
#include <span>

#include "tensor/weight_format.h"

namespace thinbit {

// The code of an integer encoding is an index into this ascending list.
std::span<const int8_t> levels_of(Encoding encoding);

// Rotates a group of weights, or undoes that. The weights carry the whole normalization.
void rotate_weights(std::span<float> group);
void unrotate_weights(std::span<float> group);

// These write into a matrix that starts out as zero bytes.
void store_float_channel(const PanelLayout& layout, std::span<const float> weights, int64_t channel,
                         std::byte* matrix);
// `codes` covers the padded inputs, and `scales` has an entry for each group.
void store_integer_channel(const PanelLayout& layout, std::span<const uint8_t> codes,
                           std::span<const float> scales, int64_t channel, std::byte* matrix);

// Gives layout.inputs weights, with any rotation undone.
void load_channel(const PanelLayout& layout, const std::byte* matrix, int64_t channel,
                  float* weights) noexcept;

}  // namespace thinbit
