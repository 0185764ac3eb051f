// What the environment says about the hub and the caches. The HF_ variables mean what they mean to
// huggingface_hub; an empty one counts as unset.
#pragma once

#include <filesystem>
#include <string>

namespace thinbit {

// Without a final slash.
std::string hub_endpoint();

// Empty if the user has none.
std::string hub_token();

bool hub_is_offline();

// How long a request may go without receiving a byte.
long hub_timeout_seconds();

std::filesystem::path hub_cache_folder();
std::filesystem::path model_cache_folder();

// A file of certificate authorities to trust in place of the system's, or empty.
std::string certificate_file();

}  // namespace thinbit
