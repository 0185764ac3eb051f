#include "ir/type.h"

#include <fmt/core.h>

#include <array>

namespace thinbit {

std::string packing_name(const Packing& packing) {
  const WeightFormat prompt = packing.front().in_panels();
  const WeightFormat generated = packing.back().in_panels();
  return prompt == generated ? prompt.name() : prompt.name() + " / " + generated.name();
}

std::string Type::text() const {
  constexpr std::array<const char*, symbol_count> symbols = {"", "tokens", "outputs"};
  return fmt::format("{}{}[{}, {}]", element == Element::state ? "state " : "",
                     packing                   ? packing_name(*packing)
                     : element == Element::i32 ? "i32"
                                               : "f32",
                     rows.symbol == Symbol::none ? std::to_string(rows.size)
                                                 : symbols[static_cast<size_t>(rows.symbol)],
                     columns);
}

}  // namespace thinbit
