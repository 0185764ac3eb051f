#include "hub/gguf_tags.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <set>
#include <string_view>

namespace thinbit {
namespace {

constexpr std::string_view gguf_extension = ".gguf";
constexpr std::string_view separators = "-./";

std::string lower_case(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

// STEM.gguf, or STEM-00002-of-00003.gguf.
struct FileName {
  explicit FileName(const std::string& file)
      : stem(file, 0, file.size() - gguf_extension.size()), ending(file, stem.size()) {
    constexpr std::string_view form = "-00000-of-00000";
    if (stem.size() < form.size()) return;
    const std::string suffix = stem.substr(stem.size() - form.size());
    const auto fits = [](char c, char wanted) {
      return wanted == '0' ? c >= '0' && c <= '9' : c == wanted;
    };
    if (!std::ranges::equal(suffix, form, fits)) return;
    parts = std::stoi(suffix.substr(suffix.rfind('-') + 1));
    if (parts > 0) stem.resize(stem.size() - form.size());
  }

  std::string part(int number) const {
    if (parts == 0) return stem + ending;
    return fmt::format("{}-{:05}-of-{:05}{}", stem, number, parts, ending);
  }

  std::string stem;
  std::string ending;
  int parts = 0;  // If the name says.
};

// Vision encoders and importance matrices are GGUF files too.
bool is_model(const std::string& path) {
  const std::string name = std::filesystem::path(path).filename();
  return !name.contains("mmproj") && !name.contains("imatrix");
}

// Text between separators at both ends, so that a search finds only whole words.
std::string as_words(std::string text) {
  std::ranges::replace_if(text, [](char c) { return separators.contains(c); }, '-');
  return '-' + text + '-';
}

}  // namespace

std::vector<std::string> models_with_tag(const std::vector<std::string>& files,
                                         const std::string& tag) {
  const std::string wanted = lower_case(tag);
  std::set<std::string> models;
  for (const std::string& file : files) {
    const std::string path = lower_case(file);
    if (!path.ends_with(gguf_extension)) continue;
    if (path == wanted) return {FileName(file).part(1)};
    if (is_model(path) && (tag.empty() || as_words(path).contains(as_words(wanted)))) {
      models.insert(FileName(file).part(1));
    }
  }
  return {models.begin(), models.end()};
}

std::vector<std::string> parts_of(const std::string& first) {
  const FileName name(first);
  std::vector<std::string> parts{first};
  for (int number = 2; number <= name.parts; ++number) parts.push_back(name.part(number));
  return parts;
}

std::vector<std::string> tags_of(const std::vector<std::string>& files) {
  std::vector<std::string> tags;
  for (const std::string& model : models_with_tag(files, "")) {
    const std::string stem = FileName(model).stem;
    const std::string last_word = stem.substr(stem.find_last_of(separators) + 1);
    tags.push_back(models_with_tag(files, last_word).size() == 1 ? last_word : model);
  }
  return tags;
}

}  // namespace thinbit
