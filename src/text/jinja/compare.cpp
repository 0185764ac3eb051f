#include "text/jinja/compare.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "text/jinja/limits.h"

namespace thinbit::jinja {
namespace {

size_t hash_bytes(std::string_view bytes) {
  spend_bytes(bytes.size());
  return std::hash<std::string_view>()(bytes);
}

size_t hash_of(const Value& key) {
  if (key.is(Kind::string)) return hash_bytes(key.text().bytes());
  if (key.is_number()) return std::hash<double>()(key.to_real());
  if (!is_hashable(key)) key.fail_expecting("a key");
  size_t hash = 0;
  if (key.is(Kind::tuple)) {
    for (const Value& item : key.items()) hash = (hash * 31) + hash_of(item);
  }
  return hash;
}

int compare_texts(const Text& left, const Text& right) {
  spend_bytes(std::min(left.size(), right.size()));
  return left.bytes().compare(right.bytes());  // UTF-8 sorts as its code points do
}

// Python compares these as sets.
void refuse_sets(const Value& left, const Value& right) {
  const auto is_set = [](const Value& value) {
    return value.is(Kind::dict_keys) || value.is(Kind::dict_items);
  };
  require(!is_set(left) || !is_set(right), "comparing the views of dicts is not supported");
}

bool equal_dicts(const Dict& left, const Dict& right) {
  return left.entries().size() == right.entries().size() &&
         std::all_of(left.entries().begin(), left.entries().end(), [&](const Dict::Entry& entry) {
           const Value* other = right.find(entry.first);
           return other != nullptr && equal(entry.second, *other);
         });
}

}  // namespace

bool equal(const Value& left, const Value& right) {
  spend(1);
  if (left.is_number() && right.is_number()) return left.number() == right.number();
  refuse_sets(left, right);
  if (left.kind() != right.kind()) return false;
  if (left.is(Kind::undefined) || left.shares_storage_with(right)) return true;
  if (left.is(Kind::string)) return compare_texts(left.text(), right.text()) == 0;
  if (left.is(Kind::dict)) return equal_dicts(left.dict(), right.dict());
  return left.is_indexed() && std::equal(left.items().begin(), left.items().end(),
                                         right.items().begin(), right.items().end(), equal);
}

std::partial_ordering order(const Value& left, const Value& right) {
  spend(1);
  if (left.is_number() && right.is_number()) return left.number() <=> right.number();
  if (left.kind() != right.kind() || !left.is_indexed() || left.is(Kind::range)) {
    refuse_sets(left, right);
    left.require_defined();
    right.require_defined();
    fail("cannot order values of types {} and {}", left.type_name(), right.type_name());
  }
  if (left.is(Kind::string)) return compare_texts(left.text(), right.text()) <=> 0;
  const List& first = left.items();
  const List& second = right.items();
  const auto [a, b] =
      std::mismatch(first.begin(), first.end(), second.begin(), second.end(), equal);
  if (a == first.end() || b == second.end()) return first.size() <=> second.size();
  return order(*a, *b);
}

List sorted_by(const List& items, const List& keys, bool descending) {
  std::vector<size_t> positions(items.size());
  std::iota(positions.begin(), positions.end(), 0);
  std::sort(positions.begin(), positions.end(), [&](size_t a, size_t b) {
    const std::partial_ordering ordering = order(keys[a], keys[b]);
    require(ordering != std::partial_ordering::unordered, "sorting NaN is not supported");
    if (std::is_eq(ordering)) return a < b;
    return descending ? std::is_gt(ordering) : std::is_lt(ordering);
  });
  List result;
  result.reserve(items.size());
  for (const size_t position : positions) result.push_back(items[position]);
  return result;
}

bool contains(const Value& container, const Value& item) {
  if (container.is(Kind::string)) {
    return container.text().find(item.text().bytes()) != std::string_view::npos;
  }
  if (container.is(Kind::dict)) return container.dict().find(item) != nullptr;
  const Value list = container.iterate();
  return std::any_of(list.items().begin(), list.items().end(),
                     [&](const Value& other) { return equal(other, item); });
}

bool is_hashable(const Value& value) {
  spend(1);
  if (!value.is(Kind::tuple)) return value.kind() <= Kind::string || value.is(Kind::range);
  return std::all_of(value.items().begin(), value.items().end(), is_hashable);
}

template <class Matches>
size_t Dict::position(size_t hash, Matches matches) const {
  for (auto [slot, end] = positions_.equal_range(hash); slot != end; ++slot) {
    if (matches(entries_[slot->second].first)) return slot->second;
  }
  return entries_.size();
}

size_t Dict::position(const Value& key) const {
  return position(hash_of(key), [&](const Value& other) { return equal(key, other); });
}

const Value* Dict::find(const Value& key) const {
  const size_t found = position(key);
  return found < entries_.size() ? &entries_[found].second : nullptr;
}

const Value* Dict::find(std::string_view key) const {
  const size_t found = position(hash_bytes(key), [&](const Value& other) {
    return other.is(Kind::string) && other.text().bytes() == key;
  });
  return found < entries_.size() ? &entries_[found].second : nullptr;
}

void Dict::set(Value key, Value value) {
  const size_t found = position(key);
  if (found < entries_.size()) {
    entries_[found].second = std::move(value);
    return;
  }
  spend_bytes(2 * sizeof(Entry));
  positions_.emplace(hash_of(key), found);
  entries_.emplace_back(std::move(key), std::move(value));
}

List Dict::view(Kind kind) const {
  List items;
  items.reserve(entries_.size());
  for (const auto& [key, value] : entries_) {
    if (kind == Kind::dict_items) {
      items.emplace_back(List{key, value}, Kind::tuple);
    } else {
      items.push_back(kind == Kind::dict_keys ? key : value);
    }
  }
  return items;
}

}  // namespace thinbit::jinja
