// The scalar definition of the packed layout: one channel into a matrix, and back.
#pragma once

#include <cstddef>

#include "tensor/panel_layout.h"
#include "tensor/weight_row.h"

namespace thinbit {

// Writes into a matrix that starts out as zero bytes. The row has the layout's format, or for a
// float layout, any float format.
void store_channel(const PanelLayout& layout, const WeightRow& row, int64_t channel,
                   std::byte* matrix);

void load_channel(const PanelLayout& layout, const std::byte* matrix, int64_t channel,
                  WeightRow& row);
// Gives layout.inputs weights, with any rotation undone.
void load_channel(const PanelLayout& layout, const std::byte* matrix, int64_t channel,
                  float* weights) noexcept;

// Whether a matrix of signed bytes is within half_block_sum.
bool has_bounded_blocks(const PanelLayout& layout, const std::byte* matrix, int64_t channels);

}  // namespace thinbit
