// What a .thinbit file holds, inside the container of formats/model_file.h.
#pragma once

#include <memory>

#include "base/documents.h"
#include "formats/model_file.h"
#include "frontends/language_model.h"
#include "quantize/plan.h"
#include "runtime/executor.h"

namespace thinbit {

// A model whose graph has its formats and is fused, but whose weights need not be packed yet.
struct CompiledModel {
  LanguageModel model;
  Plan plan;
  int64_t context;  // At most the model's own.
  Documents documents;
  std::shared_ptr<const ModelFile> file = nullptr;  // If it came from one.
};

CompiledModel read_compiled_file(const std::filesystem::path& path, ThreadPool& pool);
void write_compiled_file(const CompiledModel& compiled, const std::filesystem::path& path,
                         ThreadPool& pool);

// Null unless it is there, whole and aligned.
const std::byte* find_tensor(const ModelFile& file, const std::string& name, int64_t size);
// Of a tensor that describes the model. Throws if there is none.
std::string_view text_in(const ModelFile& file, const std::string& name);

inline constexpr const char* document_prefix = "document ";
Documents documents_in(const std::shared_ptr<const ModelFile>& file);

// Packs a graph's constants into a file, and stores `others` after them.
void write_weights(const Graph& graph, const std::filesystem::path& path, const Metadata& metadata,
                   const std::map<std::string, std::string>& others, ThreadPool& pool);

// Nullopt unless the file has all the graph's constants, in the graph's formats.
std::optional<ConstantTable> find_weights(const Graph& graph, const ModelFile& file);

}  // namespace thinbit
