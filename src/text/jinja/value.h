// The values that templates compute with: Python's, as far as Jinja's immutable sandbox shows them.
// Copies are cheap, and share their strings and containers.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "text/jinja/text.h"

namespace thinbit::jinja {

class Arguments;
class Dict;
class Object;
class Value;
using List = std::vector<Value>;

enum class Kind : uint8_t {
  undefined,
  none,
  boolean,
  integer,
  real,
  string,
  // These all hold a List, but differ in how they print, compare and test.
  list,
  tuple,
  range,
  dict_keys,
  dict_values,
  dict_items,
  generator,
  dict,
  object,
};

class Value {
 public:
  Value() = default;  // None
  explicit Value(Text text);
  explicit Value(List items, Kind kind = Kind::list);
  explicit Value(Dict dict);
  explicit Value(std::shared_ptr<Object> object);

  // `what` names the missing thing in the error that using it raises.
  static Value undefined(std::string_view what);
  static Value boolean(bool value) { return {Kind::boolean, value ? 1 : 0}; }
  static Value integer(int64_t value) { return {Kind::integer, value}; }
  // Past int64_t, these print and compare but take no part in arithmetic.
  static Value natural(uint64_t value);
  static Value real(double value);
  static Value string(std::string_view bytes) { return Value(Text(bytes)); }
  // What `safe` returns: a string that escapes HTML in those that are added to it.
  static Value markup(Text text);

  Kind kind() const { return kind_; }
  bool is(Kind kind) const { return kind_ == kind; }
  bool is_integral() const { return is(Kind::boolean) || is(Kind::integer); }
  bool is_number() const { return is_integral() || is(Kind::real); }
  bool is_markup() const { return is_markup_; }
  bool has_items() const { return kind_ >= Kind::list && kind_ <= Kind::generator; }
  bool is_indexed() const { return kind_ >= Kind::string && kind_ <= Kind::range; }
  bool shares_storage_with(const Value& other) const { return storage_ == other.storage_; }
  std::string_view type_name() const;
  // How many containers deep it is. The bound on this keeps every recursion over values shallow.
  int depth() const { return depth_; }

  // Each throws if the value is of another type.
  int64_t to_integer() const;
  long double number() const;  // exact for every integer and float
  double to_real() const { return static_cast<double>(number()); }
  const Text& text() const;
  const List& items() const;
  const Dict& dict() const;
  Object& object() const;

  bool truth() const;
  size_t length() const;
  // What a for loop visits, as a list. This uses up a generator.
  Value iterate() const;

  // These work in place unless the storage is shared, which makes accumulating linear.
  void append(const Text& more);
  void append(const List& more);

  void require_defined() const;
  [[noreturn]] void fail_expecting(std::string_view expected) const;

 private:
  Value(Kind kind, int64_t bits) : kind_(kind), bits_(bits) {}
  void enclose(const Value& inner);

  Kind kind_ = Kind::none;
  bool is_markup_ = false;
  bool is_unsigned_ = false;
  int depth_ = 0;
  int64_t bits_ = 0;
  std::shared_ptr<void> storage_;
};

// Keeps its keys in the order of insertion.
class Dict {
 public:
  using Entry = std::pair<Value, Value>;

  const std::vector<Entry>& entries() const { return entries_; }
  const Value* find(const Value& key) const;
  const Value* find(std::string_view key) const;
  void set(Value key, Value value);
  void set(std::string_view key, Value value) { set(Value::string(key), std::move(value)); }
  // `kind` is dict_keys, dict_values or dict_items.
  List view(Kind kind) const;

 private:
  template <class Matches>
  size_t position(size_t hash, Matches matches) const;
  size_t position(const Value& key) const;

  std::vector<Entry> entries_;
  std::unordered_multimap<size_t, size_t> positions_;  // by the key's hash
};

// A function, a macro, a namespace or a loop.
class Object {
 public:
  virtual ~Object() = default;
  virtual std::string_view type_name() const = 0;
  virtual Value attribute(std::string_view name) { return Value::undefined(name); }
  virtual Value call(Arguments& arguments);
  // The depth of the values that it alone keeps alive.
  virtual int depth() const { return 0; }
};

}  // namespace thinbit::jinja
