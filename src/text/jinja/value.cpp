#include "text/jinja/value.h"

#include <algorithm>
#include <array>
#include <bit>

#include "base/error.h"
#include "text/jinja/characters.h"
#include "text/jinja/limits.h"

namespace thinbit::jinja {
namespace {

struct Sequence {
  List items;
  bool used = false;  // of a generator
};

template <class T>
std::shared_ptr<T> allocate(T content) {
  spend_bytes(sizeof(T));
  return std::make_shared<T>(std::move(content));
}

List characters_of(const Text& text) {
  List characters;
  for (size_t end = 0; end < text.size();) {
    const size_t begin = end;
    next_character(text.bytes(), end);
    characters.emplace_back(text.part(begin, end));
  }
  return characters;
}

}  // namespace

Value::Value(Text text) : kind_(Kind::string), storage_(allocate(std::move(text))) {}

Value::Value(List items, Kind kind) : kind_(kind), depth_(1) {
  spend_bytes(items.size() * sizeof(Value));
  for (const Value& item : items) enclose(item);
  storage_ = allocate(Sequence{.items = std::move(items)});
}

Value::Value(Dict dict) : kind_(Kind::dict), depth_(1) {
  for (const auto& [key, value] : dict.entries()) {
    enclose(key);
    enclose(value);
  }
  storage_ = allocate(std::move(dict));
}

Value::Value(std::shared_ptr<Object> object)
    : kind_(Kind::object), depth_(object->depth() + 1), storage_(std::move(object)) {
  spend_bytes(sizeof(Dict));
}

void Value::enclose(const Value& inner) {
  if (inner.depth_ >= max_value_depth) {
    fail("a value is nested more than {} levels deep", max_value_depth);
  }
  depth_ = std::max(depth_, inner.depth_ + 1);
}

Value Value::undefined(std::string_view what) {
  Value value = string(what);
  value.kind_ = Kind::undefined;
  return value;
}

Value Value::natural(uint64_t value) {
  Value result = integer(static_cast<int64_t>(value));
  result.is_unsigned_ = result.bits_ < 0;
  return result;
}

Value Value::real(double value) { return {Kind::real, std::bit_cast<int64_t>(value)}; }

Value Value::markup(Text text) {
  Value value(std::move(text));
  value.is_markup_ = true;
  return value;
}

std::string_view Value::type_name() const {
  static constexpr std::array<std::string_view, 14> names = {
      "Undefined", "NoneType", "bool",      "int",         "float",      "str",       "list",
      "tuple",     "range",    "dict_keys", "dict_values", "dict_items", "generator", "dict"};
  if (is(Kind::object)) return static_cast<const Object*>(storage_.get())->type_name();
  return names.at(static_cast<size_t>(kind_));
}

void Value::require_defined() const {
  if (is(Kind::undefined)) {
    fail("'{}' is undefined", static_cast<const Text*>(storage_.get())->bytes());
  }
}

void Value::fail_expecting(std::string_view expected) const {
  require_defined();
  fail("expected {}, found a value of type {}", expected, type_name());
}

int64_t Value::to_integer() const {
  if (!is_integral()) fail_expecting("an integer");
  require(!is_unsigned_, "integers past 64 bits are not supported");
  return bits_;
}

long double Value::number() const {
  if (is(Kind::real)) return std::bit_cast<double>(bits_);
  if (!is_integral()) fail_expecting("a number");
  if (is_unsigned_) return static_cast<long double>(static_cast<uint64_t>(bits_));
  return static_cast<long double>(bits_);
}

const Text& Value::text() const {
  if (!is(Kind::string)) fail_expecting("a string");
  return *static_cast<const Text*>(storage_.get());
}

const List& Value::items() const {
  if (!has_items()) fail_expecting("a list");
  return static_cast<const Sequence*>(storage_.get())->items;
}

const Dict& Value::dict() const {
  if (!is(Kind::dict)) fail_expecting("a dict");
  return *static_cast<const Dict*>(storage_.get());
}

Object& Value::object() const {
  if (!is(Kind::object)) fail_expecting("a function");
  return *static_cast<Object*>(storage_.get());
}

bool Value::truth() const {
  if (is(Kind::none)) return false;
  if (is_number()) return number() != 0;
  return is(Kind::generator) || is(Kind::object) || length() > 0;
}

size_t Value::length() const {
  if (is(Kind::undefined)) return 0;
  if (is(Kind::string)) return text().length();
  if (is(Kind::dict)) return dict().entries().size();
  if (!has_items() || is(Kind::generator)) fail_expecting("something with a length");
  return items().size();
}

Value Value::iterate() const {
  if (is(Kind::undefined)) return Value(List());
  if (is(Kind::string)) return Value(characters_of(text()));
  if (is(Kind::dict)) return Value(dict().view(Kind::dict_keys));
  if (!has_items()) fail_expecting("something to iterate over");
  if (is(Kind::generator)) {
    // Python's are lazy, so what a second use sees depends on how far the first one read.
    const bool used = std::exchange(static_cast<Sequence*>(storage_.get())->used, true);
    require(!used, "using a generator twice is not supported: add '| list' where it is made");
  }
  Value list = *this;
  list.kind_ = Kind::list;
  return list;
}

void Value::append(const Text& more) {
  if (storage_.use_count() > 1) storage_ = allocate(text().part(0, text().size()));
  static_cast<Text*>(storage_.get())->append(more);
}

void Value::append(const List& more) {
  if (storage_.use_count() > 1) *this = Value(items(), kind_);
  spend_bytes(more.size() * sizeof(Value));
  for (const Value& item : more) {
    enclose(item);
    static_cast<Sequence*>(storage_.get())->items.push_back(item);
  }
}

Value Object::call(Arguments& /*arguments*/) { fail("calling a {} is not supported", type_name()); }

}  // namespace thinbit::jinja
