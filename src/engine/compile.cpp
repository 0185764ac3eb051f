#include "engine/compile.h"

#include <algorithm>

#include "base/error.h"
#include "engine/model_files.h"
#include "hub/resolve.h"
#include "ir/pattern.h"
#include "passes/passes.h"

namespace thinbit {
namespace {

CompiledModel import_model(const std::filesystem::path& path, const ModelOptions& options) {
  ModelSource source = kind_of(path) == ModelKind::gguf ? open_gguf(path) : open_checkpoint(path);
  for (const std::string& adapter : options.adapters) {
    source.weights = with_lora(source.weights, resolve_model(adapter, Needs::adapter));
  }
  LanguageModel model = import_language_model(source);
  const Plan plan(model);
  const int64_t context = model.context;
  return {std::move(model), plan, context, documents_of(path)};
}

void set_cache_encoding(Graph& graph, Encoding encoding) {
  const auto is_cache = [](Node* node) { return node->type.packing.has_value(); };
  rewrite(graph, match<State>(is_cache), [&](Node* node) {
    return graph.make<State>({}, node->as<State>()->label,
                             State::kv_cache(encoding, node->type.rows.size, node->type.columns));
  });
}

int64_t context_for(const CompiledModel& compiled, const ModelOptions& options) {
  require(options.context <= compiled.model.context,
          "a context of {} tokens is more than the {} that the model was made for", options.context,
          compiled.model.context);
  if (options.context > 0) return options.context;
  const bool is_planned =
      std::ranges::contains(options.plan.entries, PlanPart::single_cache, &PlanEntry::part);
  return is_planned ? compiled.plan.cache().context : compiled.context;
}

}  // namespace

CompiledModel compile(const std::string& name, const ModelOptions& options, ThreadPool& pool) {
  const std::filesystem::path path = resolve_model(name, Needs::everything);
  const ModelKind kind = kind_of(path);
  require(!is_graph(path, kind), "{} is an ONNX graph, and this needs a language model", name);
  const bool is_fused = kind == ModelKind::compiled;
  require(!is_fused || options.adapters.empty(),
          "{} is compiled already: merge an adapter into the model that it was made from", name);
  CompiledModel compiled = is_fused ? read_compiled_file(path, pool) : import_model(path, options);
  Graph& graph = compiled.model.graph;

  const auto is_f32 = [&] { return compiled.plan.uniform() == Precision{Bits::f32}; };
  const bool was_f32 = is_f32();
  if (options.is_reference && !compiled.model.is_quantized()) {
    compiled.plan.amend({.precision = Precision{Bits::f32}});
  }
  compiled.plan.amend(options.plan);
  compiled.plan.apply(graph);
  compiled.context = context_for(compiled, options);
  if (options.cache || is_f32() != was_f32) {
    set_cache_encoding(graph, options.cache.value_or(is_f32() ? Encoding::f32 : Encoding::bf16));
  }
  if (!is_fused) fuse(graph);
  return compiled;
}

}  // namespace thinbit
