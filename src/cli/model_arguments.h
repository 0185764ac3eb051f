// The arguments of every verb that loads a model.
#pragma once

#include <CLI/CLI.hpp>

#include "engine/model.h"

namespace thinbit {

struct ModelArguments {
  std::string name;
  ModelOptions options;
  MachineOptions machine;
  bool json = false;
};

CLI::App& add_model_verb(CLI::App& app, const std::string& name, const std::string& description,
                         ModelArguments& arguments);

// Adds an option for a count from `least` to `most`, whose default is its present value.
CLI::Option* add_count(CLI::App& verb, const std::string& name, int64_t& count, int64_t least,
                       int64_t most, const std::string& description);

inline constexpr int64_t max_count = int64_t{1} << 24;

void add_chunk_option(CLI::App& verb, int64_t& chunk);

}  // namespace thinbit
