// The arguments of every verb that loads a model.
#pragma once

#include <CLI/CLI.hpp>

#include "engine/model.h"
#include "quantize/calibration.h"

namespace thinbit {

struct ModelArguments {
  bool is_graph() const;
  // Whether the verb has the option, and the user gave it.
  bool has(const char* option) const;
  // With the plan's entries. Throws for an option of graphs.
  ModelOptions language_options() const;

  const CLI::App* verb = nullptr;
  std::string name;
  ModelOptions options;
  std::string plan;
  std::string calibration;
  Clipping clipping = Clipping::mse;
  std::optional<double> agreement;
  MachineOptions machine;
  bool json = false;
};

CLI::App& add_model_verb(CLI::App& app, const std::string& name, const std::string& description,
                         ModelArguments& arguments);

// Adds an option for a count from `least` to `most`, whose default is its present value.
CLI::Option* add_count(CLI::App& verb, const std::string& name, int64_t& count, int64_t least,
                       int64_t most, const std::string& description);

inline constexpr int64_t max_count = int64_t{1} << 24;

void add_input_option(CLI::App& verb, std::vector<std::string>& inputs);
void add_chunk_option(CLI::App& verb, int64_t& chunk);

}  // namespace thinbit
