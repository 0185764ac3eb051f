#include "hub/settings.h"

#include <pwd.h>
#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <initializer_list>
#include <optional>

#include "base/error.h"
#include "base/file.h"

namespace thinbit {
namespace {

namespace fs = std::filesystem;

// The value of the first of the variables that is set.
std::optional<std::string> variable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const char* value = std::getenv(name);
    if (value != nullptr && *value != '\0') return value;
  }
  return std::nullopt;
}

fs::path home() {
  if (const auto folder = variable({"HOME"})) return *folder;
  const passwd* user = getpwuid(getuid());
  require(user != nullptr, "there is no home folder for the caches: set HOME");
  return user->pw_dir;
}

// A "~" stays unexpanded in a Dockerfile or a service file.
std::optional<fs::path> path_variable(std::initializer_list<const char*> names) {
  const auto value = variable(names);
  if (!value) return std::nullopt;
  if (*value == "~" || value->starts_with("~/")) return home().string() + value->substr(1);
  return fs::absolute(*value);
}

fs::path user_cache_folder() {
  const auto folder = path_variable({"XDG_CACHE_HOME"});
  return folder ? *folder : home() / ".cache";
}

fs::path hub_home() {
  const auto folder = path_variable({"HF_HOME"});
  return folder ? *folder : user_cache_folder() / "huggingface";
}

// A token goes into a header, where a line break would start another one.
std::string checked_token(std::string_view text, const std::string& source) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  constexpr std::string_view spaces = " \t\r\n";
  text = text.substr(0, text.find_last_not_of(spaces) + 1);
  text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
  require(std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; }),
          "{} must hold one token, in printable ASCII and without spaces", source);
  return std::string(text);
}

}  // namespace

std::string hub_endpoint() {
  std::string endpoint = variable({"HF_ENDPOINT"}).value_or("https://huggingface.co");
  require(endpoint.starts_with("https://") || endpoint.starts_with("http://"),
          "HF_ENDPOINT must start with https:// or http://, but is {}", endpoint);
  while (endpoint.ends_with('/')) endpoint.pop_back();
  return endpoint;
}

std::string hub_token() {
  if (const auto token = variable({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"})) {
    return checked_token(*token, "HF_TOKEN");
  }
  const auto chosen = path_variable({"HF_TOKEN_PATH"});
  const fs::path file = chosen ? *chosen : hub_home() / "token";
  return fs::exists(file) ? checked_token(read_file(file, 1 << 16), file.string()) : "";
}

bool hub_is_offline() {
  const std::string value = variable({"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"}).value_or("");
  return std::ranges::any_of(std::initializer_list<const char*>{"1", "on", "yes", "true"},
                             [&](const char* yes) { return strcasecmp(value.c_str(), yes) == 0; });
}

long hub_timeout_seconds() {
  const std::string text = variable({"HF_HUB_DOWNLOAD_TIMEOUT"}).value_or("30");
  long seconds = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), seconds).ptr;
  require(*end == '\0' && seconds > 0,
          "HF_HUB_DOWNLOAD_TIMEOUT must be a whole number of seconds, but is {}", text);
  return seconds;
}

fs::path hub_cache_folder() {
  const auto folder = path_variable({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"});
  return folder ? *folder : hub_home() / "hub";
}

fs::path model_cache_folder() {
  const auto folder = path_variable({"THINBIT_CACHE"});
  return folder ? *folder : user_cache_folder() / "thinbit";
}

std::string certificate_file() {
  return variable({"SSL_CERT_FILE", "CURL_CA_BUNDLE"}).value_or("");
}

}  // namespace thinbit
