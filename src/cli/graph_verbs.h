// What each verb does when its model is a graph.
#pragma once

#include "cli/model_arguments.h"

namespace thinbit {

void infer_graph(const ModelArguments& arguments, const std::vector<std::string>& inputs,
                 const std::optional<std::string>& text, const std::filesystem::path& folder);
void eval_graph(const ModelArguments& arguments, const std::string& reference,
                const std::string& data);
void inspect_graph(const ModelArguments& arguments, const std::vector<std::string>& inputs,
                   bool lists_nodes);
// A `repeat` of 0 suits the model.
void bench_graph(const ModelArguments& arguments, const std::vector<std::string>& inputs,
                 int64_t repeat, bool profiles);
void compile_graph(const ModelArguments& arguments, const std::string& output,
                   const std::string& report);

}  // namespace thinbit
