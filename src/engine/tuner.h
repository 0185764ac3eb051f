// Searches for the fastest method for a shape of product.
#pragma once

#include <filesystem>
#include <vector>

#include "engine/product_timer.h"
#include "engine/tuning.h"

namespace thinbit {

// A tile that T-MAC found for weights of so many bits.
struct TileHint {
  int64_t bits;
  int64_t channels;
  int64_t indexes;
};
std::vector<TileHint> read_tile_hints(const std::filesystem::path& kcfg_ini);

struct TunedShape {
  std::string name;
  Method method;
  int64_t tiles_tried;
  // Over the default method, timed afresh.
  double prompt_speedup;
  double generation_speedup;
};

// Those of a graph's products, and without a graph, one of any_size for each common format.
std::vector<ProductShape> shapes_of(const Graph& graph);
std::vector<ProductShape> common_shapes();

// Sets the winners in `tuning`.
std::vector<TunedShape> tune(std::vector<ProductShape> shapes, std::span<const TileHint> hints,
                             Machine& machine, Tuning& tuning);

}  // namespace thinbit
