#include "engine/tuner.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/progress.h"
#include "formats/ini.h"
#include "ops/linear.h"

namespace thinbit {
namespace {

constexpr int64_t prompt_rows = 256;
// A smaller gain may be noise.
constexpr double least_gain = 1.03;

// How often a product runs with so many rows.
struct Load {
  int64_t rows;
  double count;
};

// Changes one choice at a time, from the default method on.
class MethodSearch {
 public:
  MethodSearch(const ProductShape& shape, const Method& start, ProductTimer& timer)
      : best(start), shape_(shape), timer_(timer) {}

  // Tries change(method, value) for each value, and keeps the best result.
  template <class Values, class Change>
  void vary(const Values& values, std::initializer_list<Load> loads, Change change) {
    std::vector<Method> methods = {best};
    for (const auto& value : values) {
      Method method = best;
      change(method, value);
      if (!std::ranges::contains(methods, method)) methods.push_back(method);
    }
    if (methods.size() == 1) return;
    std::vector<double> costs(methods.size());
    for (const auto [rows, count] : loads) {
      const std::vector<double> seconds = timer_.time(shape_, rows, methods);
      for (size_t i = 0; i < costs.size(); ++i) costs[i] += count * seconds[i];
    }
    costs.front() /= least_gain;
    best = methods[std::ranges::min_element(costs) - costs.begin()];
  }

  double speedup_over(const Method& other, int64_t rows) {
    if (other == best) return 1;
    const std::vector<double> seconds = timer_.time(shape_, rows, std::array{other, best});
    return seconds.front() / seconds.back();
  }

  Method best;

 private:
  ProductShape shape_;
  ProductTimer& timer_;
};

// The first stands for panels.
std::vector<PlaneTiles> tiles_for(const WeightFormat& format, std::span<const TileHint> hints,
                                  const Tuning& tuning) {
  std::vector<PlaneTiles> tiles = {{}};
  const auto add = [&](int64_t channels, int64_t indexes) {
    const PlaneTiles fitted = tuning.fitted_tiles(format, channels, indexes);
    if (!std::ranges::contains(tiles, fitted)) tiles.push_back(fitted);
  };
  for (int64_t channels = 128; channels <= max_tile_channels; channels *= 2)
    add(channels, max_group);
  for (const TileHint& hint : hints) {
    if (hint.bits == format.traits().bits) add(hint.channels, hint.indexes);
  }
  return tiles;
}

void search_all(MethodSearch& search, const ProductShape& shape, std::span<const PlaneTiles> tiles,
                int threads) {
  // One copy of the weights serves a prompt and its answer.
  search.vary(tiles, {{prompt_rows, 1}, {1, 128}}, [](Method& method, PlaneTiles planes) {
    method.planes = planes;
    int64_t& rows = method.schedule.lookup_rows;
    rows = planes.channels == 0 ? 0 : std::max<int64_t>(rows, 8);
  });
  if (search.best.planes.channels > 0) {
    search.vary(std::array{8, 24, INT32_MAX}, {{16, 4}, {64, 1}},
                [](Method& method, int rows) { method.schedule.lookup_rows = rows; });
  }
  if (threads == 1) return;
  if (has_partials(shape.channels, shape.inputs)) {
    search.vary(std::array{false, true}, {{1, 1}},
                [](Method& method, bool shares) { method.schedule.shares_partials = shares; });
  } else {
    search.vary(std::array{4, 16, 64}, {{prompt_rows, 1}},
                [](Method& method, int count) { method.schedule.part_tiles = count; });
  }
  search.vary(std::array{8 << 10, 128 << 10, 512 << 10}, {{1, 1}},
              [](Method& method, int bytes) { method.schedule.task_bytes = bytes; });
}

}  // namespace

// Sections are named like qgemm_lut_t1_int8_m6400_k8640_n1_b2, which ends with the bits.
std::vector<TileHint> read_tile_hints(const std::filesystem::path& kcfg_ini) {
  std::vector<TileHint> hints;
  for (const auto& [name, section] : read_ini(kcfg_ini)) {
    if (!name.starts_with("qgemm_lut_")) continue;
    const int64_t bits = name.back() - '0';
    require(name.substr(name.size() - 3, 2) == "_b" && bits >= 1 && bits <= max_plane_bits,
            "{}: the name must end in _b1 to _b{}", section.source, max_plane_bits);
    hints.push_back({bits, section.integer("bm", bits, INT32_MAX) / bits,
                     section.integer("kfactor", 1, INT32_MAX)});
  }
  require(!hints.empty(), "{} has no [qgemm_lut_...] section, as T-MAC's kcfg.ini does",
          kcfg_ini.string());
  return hints;
}

std::vector<ProductShape> shapes_of(const Graph& graph) {
  std::vector<ProductShape> shapes;
  for (const Node* node : graph.nodes()) {
    if (node->as<Linear>() == nullptr) continue;
    for (const Phase phase : phases) shapes.push_back(shape_of(node->inputs[1]->type, phase));
  }
  return shapes;
}

std::vector<ProductShape> common_shapes() {
  std::vector<ProductShape> shapes;
  for (const char* name :
       {"bf16", "int8 g128", "int7 g128", "int6 g64", "normal4 g64", "normal3 g64", "normal2 g64",
        "int4 g128", "int4 g32", "ternary g128", "sign1 g128"}) {
    shapes.push_back({WeightFormat::named(name), any_size, any_size});
  }
  return shapes;
}

std::vector<TunedShape> tune(std::vector<ProductShape> shapes, std::span<const TileHint> hints,
                             Machine& machine, Tuning& tuning) {
  std::set<std::string> names;
  std::erase_if(shapes,
                [&](const auto& shape) { return !names.insert(tuning.name_of(shape)).second; });
  ProductTimer timer(machine);
  Progress progress("Tuning", std::ssize(shapes));
  std::vector<TunedShape> results;
  for (const ProductShape& entry : shapes) {
    const ProductShape shape =
        entry.channels == any_size ? ProductShape{entry.format, 4096, 2048} : entry;
    const Method start = tuning.default_for(shape);
    const std::vector<PlaneTiles> tiles = tiles_for(shape.format, hints, tuning);
    MethodSearch search(shape, start, timer);
    search_all(search, shape, tiles, machine.pool.threads());
    TunedShape result{tuning.name_of(entry), search.best, std::ssize(tiles) - 1,
                      search.speedup_over(start, prompt_rows), search.speedup_over(start, 1)};
    // A winner that does not win again was noise.
    if (std::max(result.prompt_speedup, result.generation_speedup) < least_gain) {
      result = {result.name, start, result.tiles_tried, 1, 1};
    }
    tuning.set(entry, result.method);
    results.push_back(result);
    progress.update(std::ssize(results));
  }
  return results;
}

}  // namespace thinbit
