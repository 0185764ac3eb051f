#include "text/jinja/template.h"

#include "base/error.h"
#include "text/jinja/characters.h"
#include "text/jinja/interpreter.h"
#include "text/jinja/limits.h"
#include "text/jinja/parser.h"
#include "text/jinja/scopes.h"

namespace thinbit::jinja {
namespace {

// Runs `work(line)`, and adds the place to any error. The line is zero until the work sets it.
template <class Work>
auto with_place(const std::string& name, Work work) {
  int line = 0;
  try {
    return work(line);
  } catch (const Error& error) {
    if (line == 0) fail("{}: {}", name, error.what());
    fail("{}, line {}: {}", name, line, error.what());
  }
}

}  // namespace

Template::Template(std::string_view source, std::string name) : name_(std::move(name)) {
  Block root = with_place(name_, [&](int& line) {
    require(source.size() <= max_source_bytes, "the template is larger than {} MiB",
            max_source_bytes >> 20);
    require_utf8(source);
    require(trimmed_size(source) > 0, "the template is empty");
    require(!source.contains('\0'), "the template has a NUL byte; it must be saved as UTF-8");
    line = 1;
    return parse(source, line);
  });
  find_hidden_names(root);
  root_ = std::make_shared<const Block>(std::move(root));
}

Text Template::render(const Dict& variables) const {
  return with_place(name_, [&](int& line) { return interpret(*root_, variables, line); });
}

}  // namespace thinbit::jinja
