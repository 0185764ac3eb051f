// Which of a repository's GGUF files a tag such as Q4_K_M names.
#pragma once

#include <string>
#include <vector>

namespace thinbit {

// The models among `files` that have the tag, each by its first part. A tag is whole words of a
// file's path, in any case, and an empty one matches every model.
std::vector<std::string> models_with_tag(const std::vector<std::string>& files,
                                         const std::string& tag);

// All parts of the model that begins with this file.
std::vector<std::string> parts_of(const std::string& first);

// For each model, a tag that names only it.
std::vector<std::string> tags_of(const std::vector<std::string>& files);

}  // namespace thinbit
