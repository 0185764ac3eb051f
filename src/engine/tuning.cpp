#include "engine/tuning.h"

#include <algorithm>
#include <bit>

#include "base/atomic_file.h"
#include "base/cpu.h"
#include "base/file.h"
#include "base/sizes.h"
#include "formats/ini.h"
#include "hub/model_cache.h"
#include "hub/settings.h"

namespace thinbit {
namespace {

constexpr int tuning_version = 1;
constexpr const char* header_name = "thinbit";

// A wider tile makes its tables less often, and leaves fewer tasks to share out.
int64_t widest_tile(int64_t channels) {
  return std::clamp<int64_t>(channels / 1024 * 128, 128, 512);
}

Method method_in(const IniSection& section) {
  const auto at_most = [&](const char* key, int64_t most) {
    return static_cast<int>(section.integer(key, 0, most));
  };
  return {
      {at_most("tile_channels", max_tile_channels), at_most("kfactor", max_group / index_inputs)},
      {.task_bytes = section.integer("task_bytes", 1, INT32_MAX),
       .part_tiles = section.integer("part_tiles", 1, INT32_MAX),
       .lookup_rows = at_most("lookup_rows", INT32_MAX),
       .shares_partials = at_most("shares_partials", 1) == 1}};
}

}  // namespace

Tuning::Tuning(const Kernels& kernels, int threads) : kernels_(kernels), threads_(threads) {
  try {
    load();
  } catch (const Error& error) {
    methods_.clear();
    fmt::print(stderr, "note: ignoring the tuning file, which `thinbit tune` writes anew: {}\n",
               error.what());
  }
}

void Tuning::load() {
  if (std::error_code unreadable; !std::filesystem::exists(path(), unreadable)) return;
  auto sections = read_ini(path());
  const auto header = sections.extract(header_name);
  require(!header.empty(), "{} has no [{}] section", path().string(), header_name);
  header.mapped().integer("version", tuning_version, tuning_version);
  require(header.mapped().text("cpu") == cpu_name() && header.mapped().text("isa") == kernels_.name,
          "{} is from another CPU", path().string());
  require(header.mapped().integer("shapes", 0, INT32_MAX) == std::ssize(sections),
          "{} does not have as many shapes as it says", path().string());
  for (const auto& [name, section] : sections) methods_[name] = method_in(section);
}

void Tuning::save() const {
  std::string text =
      fmt::format("[{}]\nversion = {}\ncpu = {}\nisa = {}\nshapes = {}\n", header_name,
                  tuning_version, cpu_name(), kernels_.name, methods_.size());
  for (const auto& [name, method] : methods_) {
    const auto& [planes, schedule] = method;
    text += fmt::format(
        "\n[{}]\ntile_channels = {}\nkfactor = {}\nlookup_rows = {}\ntask_bytes = {}\n"
        "part_tiles = {}\nshares_partials = {:d}\n",
        name, planes.channels, planes.indexes, schedule.lookup_rows, schedule.task_bytes,
        schedule.part_tiles, schedule.shares_partials);
  }
  create_folder(path().parent_path());
  write_file(path(), text);
}

std::filesystem::path Tuning::path() const {
  return model_cache_folder() / fmt::format("tuning-{}.ini", kernels_.name);
}

std::string Tuning::name_of(const ProductShape& shape) const {
  const WeightFormat& format = shape.format;
  std::string name = fmt::format("t{}_{}", threads_, format.traits().name);
  if (format.is_integer()) {
    name +=
        fmt::format("_g{}{}", format.group, format.activations == Activations::bf16 ? "_bf16" : "");
  }
  if (shape.channels == any_size) return name;
  return fmt::format("{}_m{}_k{}", name, shape.channels, shape.inputs);
}

PlaneTiles Tuning::fitted_tiles(const WeightFormat& format, int64_t channels,
                                int64_t indexes) const {
  if (channels == 0 || !format.suits_planes()) return {};
  const int64_t unit = std::max<int64_t>(channel_unit, int64_t{2} * kernels_.vector_bytes);
  return {static_cast<int>(std::min<int64_t>(round_up(channels, unit), max_tile_channels)),
          static_cast<int>(
              std::bit_floor(std::clamp<uint64_t>(indexes, 4, format.group / index_inputs))),
          kernels_.vector_bytes, kernels_.vector_bytes};
}

Method Tuning::default_for(const ProductShape& shape) const {
  if (shape.format.traits().bits > 1 || kernels_.lookup_rows == 0) return {};
  return {fitted_tiles(shape.format, widest_tile(shape.channels), max_group),
          {.lookup_rows = kernels_.lookup_rows}};
}

Method Tuning::method_for(const ProductShape& shape) const {
  Method method = default_for(shape);
  int64_t tile_channels = method.planes.channels;
  if (const auto own = methods_.find(name_of(shape)); own != methods_.end()) {
    method = own->second;
    tile_channels = method.planes.channels;
  } else if (const auto any = methods_.find(name_of({shape.format, any_size, any_size}));
             any != methods_.end()) {
    method = any->second;
    tile_channels = std::min<int64_t>(method.planes.channels, widest_tile(shape.channels));
  }
  // Bit planes live in the cache, and a .thinbit file must run without one.
  if (tile_channels > 0 && !can_cache_models()) tile_channels = 0;
  method.planes = fitted_tiles(shape.format, tile_channels, method.planes.indexes);
  return method;
}

}  // namespace thinbit
