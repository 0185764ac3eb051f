#include "text/jinja/access.h"

#include <algorithm>

#include "base/error.h"
#include "text/jinja/compare.h"
#include "text/jinja/methods.h"
#include "text/jinja/print.h"
#include "text/jinja/string_algorithms.h"

namespace thinbit::jinja {
namespace {

Value substring(const Value& string, size_t begin, size_t end) {
  const Text& text = string.text();
  return string_like(string, text.part(text.offset_of(begin), text.offset_of(end)));
}

}  // namespace

Value get_attribute(const Value& owner, std::string_view name) {
  owner.require_defined();
  if (owner.is(Kind::object)) return owner.object().attribute(name);
  if (std::optional<Value> method = find_method(owner, name)) return std::move(*method);
  const Value* item = owner.is(Kind::dict) ? owner.dict().find(name) : nullptr;
  return item != nullptr ? *item : Value::undefined(name);
}

Value get_item(const Value& owner, const Value& key) {
  owner.require_defined();
  if (owner.is(Kind::dict) && is_hashable(key)) {
    if (const Value* item = owner.dict().find(key)) return *item;
  }
  if (key.is(Kind::string)) return get_attribute(owner, key.text().bytes());
  if (owner.is_indexed() && key.is_integral()) {
    const auto length = static_cast<int64_t>(owner.length());
    const int64_t index = key.to_integer() + (key.to_integer() < 0 ? length : 0);
    if (index >= 0 && index < length) {
      return owner.is(Kind::string) ? substring(owner, index, index + 1) : owner.items()[index];
    }
  }
  return Value::undefined(
      fmt::format("item {}", key.is_number() ? printed(key).bytes() : key.type_name()));
}

Value get_slice(const Value& owner, const Value& start, const Value& stop, const Value& step) {
  if (!owner.is_indexed()) owner.fail_expecting("a string or list to slice");
  const auto length = static_cast<int64_t>(owner.length());
  const int64_t stride =
      step.is(Kind::none) ? 1 : std::clamp(step.to_integer(), -length - 1, length + 1);
  require(stride != 0, "the step of a slice cannot be zero");
  const bool forward = stride > 0;
  const int64_t lowest = forward ? 0 : -1;
  const int64_t highest = lowest + length;
  const auto resolve = [&](const Value& bound, int64_t fallback) {
    if (bound.is(Kind::none)) return fallback;
    const int64_t index = bound.to_integer();
    return std::clamp(index < 0 ? index + length : index, lowest, highest);
  };
  const int64_t begin = resolve(start, forward ? lowest : highest);
  const int64_t end = resolve(stop, forward ? highest : lowest);
  if (owner.is(Kind::string) && stride == 1) return substring(owner, begin, std::max(begin, end));

  const Value all = owner.iterate();
  List chosen;
  for (int64_t i = begin; forward ? i < end : i > end; i += stride) {
    chosen.push_back(all.items()[i]);
  }
  if (owner.is(Kind::string)) return string_like(owner, join(chosen, Text()));
  return Value(std::move(chosen), owner.kind());
}

}  // namespace thinbit::jinja
