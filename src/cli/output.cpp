#include "cli/output.h"

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "base/error.h"

namespace thinbit {

void print_text(std::string_view text) {
  if (text.empty()) return;
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    fail("cannot write to standard output: {}", std::generic_category().message(errno));
  }
}

void check_output(const std::filesystem::path& path,
                  const std::vector<std::filesystem::path>& sources) {
  for (const std::filesystem::path& source : sources) {
    std::error_code missing;
    require(!equivalent(source, path, missing),
            "{} is a file of the model itself: write to another", path.string());
  }
}

void print_json(const nlohmann::ordered_json& object) {
  // Paths need not be UTF-8.
  print_text(object.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n");
}

}  // namespace thinbit
