#include "engine/model_files.h"

#include "base/error.h"
#include "base/file.h"
#include "engine/compiled_file.h"
#include "engine/graph_file.h"
#include "text/gguf/gguf_documents.h"

namespace thinbit {

ModelKind kind_of(const std::filesystem::path& path) {
  if (is_directory(path)) return ModelKind::checkpoint;
  const File file(path);
  std::string start(std::min<int64_t>(file.size(), 64), '\0');
  file.read_at(0, std::as_writable_bytes(std::span(start)));
  refuse_lfs_pointer(start, path);
  if (start.starts_with("GGUF")) return ModelKind::gguf;
  // The header of a safetensors file follows its length.
  const bool is_safetensors = start.size() > 8 && start[7] == 0 && start[8] == '{';
  // Protobuf has no mark, but writes the first field, ONNX's version, first.
  if (!is_safetensors && (start.starts_with('\b') || path.extension() == ".onnx"))
    return ModelKind::onnx;
  require(is_safetensors,
          "{} is a file, but neither a GGUF, an ONNX nor a .thinbit file; a checkpoint is named by "
          "its folder",
          path.string());
  return ModelKind::compiled;
}

bool is_graph(const std::filesystem::path& path, ModelKind kind) {
  return kind == ModelKind::onnx || (kind == ModelKind::compiled && holds_graph(path));
}

Documents documents_of(const std::filesystem::path& path) {
  const ModelKind kind = kind_of(path);
  if (kind == ModelKind::checkpoint) return Documents::in_folder(path);
  if (kind == ModelKind::gguf) return gguf_documents(path);
  if (kind == ModelKind::onnx) {
    // Repositories on the hub keep their ONNX files in a folder of that name.
    const std::filesystem::path folder = absolute(path).parent_path();
    return Documents::in_folder(folder.filename() == "onnx" && !exists(folder / "config.json")
                                    ? folder.parent_path()
                                    : folder);
  }
  ThreadPool pool(1);
  return documents_in(std::make_shared<const ModelFile>(path, pool));
}

}  // namespace thinbit
