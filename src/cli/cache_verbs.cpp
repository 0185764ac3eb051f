#include <memory>

#include "base/error.h"
#include "base/progress.h"
#include "cli/output.h"
#include "cli/verbs.h"
#include "hub/model_cache.h"
#include "hub/resolve.h"
#include "hub/settings.h"

namespace thinbit {
namespace {

struct CacheArguments {
  std::string model;
  bool all = false;
  bool json = false;
};

nlohmann::ordered_json describe(const std::vector<CacheEntry>& entries) {
  auto list = nlohmann::ordered_json::array();
  for (const CacheEntry& entry : entries) {
    list.push_back({{"model", entry.model},
                    {"precision", entry.precision},
                    {"file_bytes", entry.bytes},
                    {"path", entry.path.string()}});
  }
  return list;
}

std::string table(const std::vector<CacheEntry>& entries) {
  const auto row = [](std::string_view precision, std::string_view size, std::string_view model) {
    return fmt::format("{:<9}  {:>8}  {}\n", precision, size, model);
  };
  std::string text = row("PRECISION", "SIZE", "MODEL");
  for (const CacheEntry& entry : entries) {
    text += row(entry.precision, format_bytes(entry.bytes),
                entry.model.empty() ? "(unfinished or damaged)" : entry.model);
  }
  return text;
}

void pull(const CacheArguments& arguments) {
  const std::string path = pull_model(arguments.model);
  if (arguments.json) return print_json({{"path", path}});
  print_text(path + "\n");
}

void list(const CacheArguments& arguments) {
  const std::vector<CacheEntry> entries = list_cached_models();
  const std::string folder = model_cache_folder();
  if (arguments.json) return print_json({{"path", folder}, {"models", describe(entries)}});
  print_text(entries.empty() ? fmt::format("No compiled models in {}\n", folder) : table(entries));
}

void remove(const CacheArguments& arguments) {
  const std::vector<CacheEntry> entries =
      arguments.all ? remove_all_cached_models() : remove_cached_model(arguments.model);
  require(arguments.all || !entries.empty(),
          "{} is not in the cache of compiled models: `thinbit list` shows what is",
          arguments.model);
  if (arguments.json) return print_json({{"removed", describe(entries)}});
  int64_t bytes = 0;
  for (const CacheEntry& entry : entries) bytes += entry.bytes;
  print_text(fmt::format("Freed {}\n", format_bytes(bytes)));
}

}  // namespace

void add_cache_verbs(CLI::App& app) {
  auto arguments = std::make_shared<CacheArguments>();

  CLI::App& pull_verb =
      add_verb(app, "pull", "Download a model's newest revision into the Hugging Face cache",
               arguments->json);
  pull_verb.add_option("model", arguments->model, "A Hugging Face id")->required();
  pull_verb.callback([arguments] { pull(*arguments); });

  add_verb(app, "list", "Show the cache of compiled models", arguments->json).callback([arguments] {
    list(*arguments);
  });

  CLI::App& remove_verb =
      add_verb(app, "remove", "Clear compiled models; downloads stay", arguments->json);
  auto* which = remove_verb.add_option_group("Which");
  which->add_option("model", arguments->model, "A model as `thinbit list` shows it");
  which->add_flag("--all", arguments->all, "Every model");
  which->require_option(1);
  remove_verb.callback([arguments] { remove(*arguments); });
}

}  // namespace thinbit
