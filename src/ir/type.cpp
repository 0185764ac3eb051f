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
  constexpr std::array elements = {"f32", "i32", "i64", "u8", "f32"};
  return fmt::format("{}{}[{}, {}]", element == Element::state ? "state " : "",
                     packing ? packing_name(*packing) : elements[static_cast<size_t>(element)],
                     rows.symbol == Symbol::none ? std::to_string(rows.size)
                                                 : symbols[static_cast<size_t>(rows.symbol)],
                     columns);
}

}  // namespace thinbit
