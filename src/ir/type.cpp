#include "ir/type.h"

#include <fmt/core.h>

#include <array>

namespace thinbit {

std::string Type::text() const {
  if (element == Element::state) return fmt::format("state[{} bytes a block]", columns);
  constexpr std::array<const char*, symbol_count> symbols = {"", "tokens", "outputs"};
  return fmt::format("{}[{}, {}]",
                     packing                   ? packing->name()
                     : element == Element::f32 ? "f32"
                                               : "i32",
                     rows.symbol == Symbol::none ? std::to_string(rows.size)
                                                 : symbols[static_cast<size_t>(rows.symbol)],
                     columns);
}

}  // namespace thinbit
