#include "engine/model.h"

#include "base/error.h"
#include "base/progress.h"
#include "hub/digest.h"
#include "hub/model_cache.h"
#include "hub/resolve.h"
#include "passes/passes.h"
#include "quantize/pack_constants.h"

namespace thinbit {
namespace {

// Raise this whenever the same graph would pack to other bytes, so that caches are rebuilt.
constexpr int packing_version = 1;

Encoding cache_encoding(const ModelOptions& options) {
  if (options.cache.empty()) return options.precision == "f32" ? Encoding::f32 : Encoding::bf16;
  require(options.cache == "f32" || options.cache == "bf16",
          "there is no {} KV cache; use f32 or bf16", options.cache);
  return options.cache == "f32" ? Encoding::f32 : Encoding::bf16;
}

LanguageModel compile(const std::filesystem::path& folder, const ModelOptions& options,
                      const Kernels& kernels) {
  LanguageModel model = import_language_model(folder, cache_encoding(options));
  require(options.context <= model.context,
          "a context of {} tokens is more than the {} that the model was made for", options.context,
          model.context);
  if (options.context > 0) model.context = options.context;
  apply_precision(model.graph, find_precision(options.precision, kernels));
  optimize(model.graph);
  return model;
}

std::filesystem::path pack_weights(const std::string& name, const std::string& precision,
                                   const LanguageModel& model, ThreadPool& pool) {
  const std::vector<const Constant*> constants = constants_of(model.graph);
  std::vector<TensorInfo> tensors;
  std::string recipe = std::to_string(packing_version);
  int64_t total = 0;
  for (const Constant* constant : constants) {
    tensors.push_back({constant->label, DType::u8, {constant->stored_bytes()}});
    recipe += fmt::format("\n{} {}", constant->label, constant->type.text());
    total += constant->stored_bytes();
  }
  const auto build = [&](const std::filesystem::path& path, const Metadata& metadata) {
    SafetensorsWriter writer(path, tensors, metadata);
    Progress progress("Packing to " + precision, total, Progress::Unit::bytes);
    std::atomic<int64_t> done = 0;
    pack_constants(constants, pool,
                   [&](size_t index, int64_t offset, std::span<const std::byte> bytes) {
                     writer.write(index, offset, bytes);
                     progress.update(done += std::ssize(bytes));
                   });
    writer.commit();
  };
  return cached_model({name, precision, sha256(recipe), model.sources}, build);
}

ConstantTable locate_constants(const Graph& graph, const std::filesystem::path& path,
                               std::span<const std::byte> mapping) {
  const SafetensorsFile file(path);
  ConstantTable table;
  for (const Constant* constant : constants_of(graph)) {
    const TensorInfo* tensor = file.find(constant->label);
    if (tensor == nullptr || tensor->bytes != constant->stored_bytes() ||
        tensor->offset % chunk_bytes != 0 || tensor->offset + tensor->bytes > std::ssize(mapping)) {
      fail("{} is damaged at {}; clear it with `thinbit remove`", path.string(), constant->label);
    }
    table[constant->label] = mapping.data() + tensor->offset;
  }
  return table;
}

}  // namespace

Model::Model(const std::string& name, const ModelOptions& options, Machine& machine)
    : machine_(machine),
      folder_(resolve_model(name, Needs::everything)),
      imported_(compile(folder_, options, machine.kernels)),
      weights_path_(pack_weights(name, options.precision, imported_, machine.pool)),
      weights_(weights_path_),
      constants_(locate_constants(imported_.graph, weights_path_, weights_.bytes())) {}

std::unique_ptr<Decoder> Model::decoder(Capacity capacity) const {
  return std::make_unique<Decoder>(
      Target{imported_.graph, constants_, machine_.kernels, machine_.pool},
      DecoderLimits{imported_.vocabulary, imported_.context, capacity});
}

}  // namespace thinbit
