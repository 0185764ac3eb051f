// An ONNX model in a .thinbit file: its nodes as they were, its plan, and its packed matrices.
#pragma once

#include "base/documents.h"
#include "engine/graph_program.h"

namespace thinbit {

bool holds_graph(const std::filesystem::path& path);
OnnxModel onnx_in(const std::shared_ptr<const ModelFile>& file);
GraphPlan plan_in(const ModelFile& file);

// Leaves out the initializers that the program needs only as packed matrices.
void write_graph_file(const std::filesystem::path& path, const OnnxModel& onnx,
                      const GraphPlan& plan, const GraphProgram& program,
                      const Documents& documents, ThreadPool& pool);

}  // namespace thinbit
