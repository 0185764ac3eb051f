#include "engine/model.h"

#include "base/error.h"
#include "engine/tuning.h"
#include "hub/digest.h"
#include "hub/model_cache.h"
#include "passes/passes.h"
#include "quantize/pack_constants.h"

namespace thinbit {
namespace {

// Raise this whenever the same graph would pack to other bytes, so that caches are rebuilt.
constexpr int packing_version = 2;

// More would not fit the activations in the L3 cache.
constexpr int64_t default_chunk = 512;

std::string short_hash(const std::string& text) { return sha256(text).substr(0, 6); }

std::shared_ptr<const ModelFile> open_unless_damaged(const std::filesystem::path& path,
                                                     ThreadPool& pool) {
  try {
    return std::make_shared<const ModelFile>(path, pool);
  } catch (const Error&) {
    return nullptr;
  }
}

}  // namespace

Model::Model(const std::string& name, const ModelOptions& options, Machine& machine)
    : machine_(machine), compiled_(compile(name, options, machine.pool)) {
  const bool is_as_stored = use_weights(compiled_.file);
  const Tuning tuning(machine.kernels, machine.pool.threads());
  lower(compiled_.model.graph, [&](const ProductShape& shape) { return tuning.method_for(shape); });
  if (!use_weights(compiled_.file)) use_cache(name, options);
  if (compiled_.file && weights_ != compiled_.file) compiled_.file->release_pages();
  file_bytes_ = (is_as_stored ? compiled_.file : weights_)->size();
}

bool Model::use_weights(const std::shared_ptr<const ModelFile>& file) {
  auto table = file ? find_weights(description().graph, *file) : std::nullopt;
  if (!table) return false;
  weights_ = file;
  constants_ = std::move(*table);
  return true;
}

void Model::use_cache(const std::string& name, const ModelOptions& options) {
  const Graph& graph = description().graph;
  std::string recipe = std::to_string(packing_version);
  for (const PackedTensor& tensor : tensors_of(graph)) {
    recipe += fmt::format("\n{} {}", tensor.name, tensor.bytes);
  }
  CacheKey key{name, precision(), sha256(recipe), description().sources};
  for (const std::string& adapter : options.adapters) {
    key.precision += "+lora-" + short_hash(cached_name(adapter));
  }
  const auto build = [&](const std::filesystem::path& path, const Metadata& metadata) {
    write_weights(graph, path, metadata, {}, machine_.pool);
  };
  // A damaged entry is built once more.
  for (int attempt = 0; attempt < 2; ++attempt) {
    const std::filesystem::path path = cached_model(key, build);
    if (use_weights(open_unless_damaged(path, machine_.pool))) return;
    std::filesystem::remove(path);
  }
  fail("the packed weights of {} do not read back as they were written", name);
}

std::string Model::precision() const {
  const std::optional<Precision> uniform = plan().uniform();
  if (!uniform) return "plan-" + short_hash(plan().to_json().dump());
  const bool is_short = *uniform == Precision{uniform->weights};
  return is_short ? std::string(uniform->short_name()) : uniform->name();
}

int64_t Model::chunk() const {
  return plan().cache().group > 0 ? plan().cache().group : default_chunk;
}

std::unique_ptr<Decoder> Model::decoder(Capacity capacity) const {
  return std::make_unique<Decoder>(
      Target{description().graph, constants_, machine_.kernels, machine_.pool},
      DecoderLimits{description().vocabulary, context(), capacity,
                    std::max<int64_t>(plan().cache().growth, 1)});
}

}  // namespace thinbit
