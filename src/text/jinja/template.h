// A Jinja template, in the environment that transformers gives to chat templates.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "text/jinja/value.h"

namespace thinbit::jinja {

struct Block;

// Immutable: any number of threads may render at once. Errors give `name` and the line.
class Template {
 public:
  Template(std::string_view source, std::string name);

  Text render(const Dict& variables) const;

 private:
  std::string name_;
  std::shared_ptr<const Block> root_;
};

}  // namespace thinbit::jinja
