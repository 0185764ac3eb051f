// A language model, ready to run: its lowered graph and its packed weights.
//
// A .thinbit file's weights are only mapped, unless table lookup needs them in bit planes. For any
// other model the graph is built anew on each start, which takes milliseconds, and the weights are
// packed into the cache on the first.
#pragma once

#include <string>

#include "engine/compile.h"
#include "engine/machine.h"
#include "generate/decoder.h"

namespace thinbit {

class Model {
 public:
  // As for compile(). The machine must outlive the model.
  Model(const std::string& name, const ModelOptions& options, Machine& machine);

  const LanguageModel& description() const { return compiled_.model; }
  const Plan& plan() const { return compiled_.plan; }
  const Documents& documents() const { return compiled_.documents; }
  int64_t context() const { return compiled_.context; }
  int64_t file_bytes() const { return file_bytes_; }
  // A short name for the plan.
  std::string precision() const;
  // How many tokens a run should take.
  int64_t chunk() const;

  // The model must outlive it.
  std::unique_ptr<Decoder> decoder(Capacity capacity) const;

 private:
  // False if there is no file, or it lacks any of the graph's weights.
  bool use_weights(const std::shared_ptr<const ModelFile>& file);
  void use_cache(const std::string& name, const ModelOptions& options);

  Machine& machine_;
  CompiledModel compiled_;
  std::shared_ptr<const ModelFile> weights_;
  ConstantTable constants_;
  int64_t file_bytes_ = 0;
};

}  // namespace thinbit
