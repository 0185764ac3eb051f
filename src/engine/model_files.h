// Tells the kinds of model apart, by their contents.
#pragma once

#include <filesystem>

#include "base/documents.h"

namespace thinbit {

enum class ModelKind : uint8_t { checkpoint, gguf, onnx, compiled };

// Throws for a file that is none of them.
ModelKind kind_of(const std::filesystem::path& path);
// Whether it is an ONNX model, compiled or not, and so no language model.
bool is_graph(const std::filesystem::path& path, ModelKind kind);

Documents documents_of(const std::filesystem::path& path);

}  // namespace thinbit
