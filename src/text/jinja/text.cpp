#include "text/jinja/text.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "text/jinja/characters.h"
#include "text/jinja/limits.h"

namespace thinbit::jinja {

template <class Visit>
void Text::visit_runs(size_t begin, size_t end, Visit visit) const {
  auto range = std::partition_point(from_request_.begin(), from_request_.end(),
                                    [&](const Range& other) { return other.end <= begin; });
  for (; range != from_request_.end() && range->begin < end; ++range) {
    const size_t start = std::max(begin, range->begin);
    visit(begin, start, Origin::model);
    begin = std::min(end, range->end);
    visit(start, begin, Origin::request);
  }
  visit(begin, end, Origin::model);
}

void Text::append(std::string_view bytes, Origin origin) {
  if (bytes.empty()) return;
  const size_t end = size() + bytes.size();
  if (end > max_text_bytes) fail("a text is larger than {} MiB", max_text_bytes >> 20);
  spend_bytes(bytes.size());
  if (origin == Origin::request) {
    if (from_request_.empty() || from_request_.back().end != size()) {
      from_request_.push_back({.begin = size(), .end = end});
    }
    from_request_.back().end = end;
  }
  bytes_ += bytes;
  for (const char byte : bytes) length_ += starts_character(byte) ? 1 : 0;
}

void Text::append(const Text& other, size_t begin, size_t end) {
  other.visit_runs(begin, end, [&](size_t start, size_t stop, Origin origin) {
    append(other.bytes().substr(start, stop - start), origin);
  });
}

Text Text::part(size_t begin, size_t end) const {
  Text result;
  result.append(*this, begin, end);
  return result;
}

Text Text::rewritten(const Rewrite& rewrite) const {
  spend(length_ / 2);
  Text result;
  visit_runs(0, size(), [&](size_t offset, size_t stop, Origin origin) {
    std::string out;
    while (offset < stop && out.size() <= max_text_bytes) {
      const size_t start = offset;
      rewrite(out, next_character(bytes_, offset), start);
    }
    result.append(out, origin);
  });
  return result;
}

size_t Text::offset_of(size_t index) const {
  if (length_ == size()) return index;
  const bool from_start = index <= length_ / 2;
  const size_t distance = from_start ? index : length_ - index;
  spend(distance / 4);
  size_t offset = from_start ? 0 : size();
  for (size_t i = 0; i < distance; ++i) {
    (from_start ? next_character : previous_character)(bytes_, offset);
  }
  return offset;
}

size_t Text::find(std::string_view needle, size_t from) const {
  if (needle.empty()) return from;
  const auto* found = static_cast<const char*>(
      memmem(bytes_.data() + from, size() - from, needle.data(), needle.size()));
  const size_t offset = found != nullptr ? static_cast<size_t>(found - bytes_.data()) : size();
  spend_bytes(offset - from + needle.size());
  return found != nullptr ? offset : std::string_view::npos;
}

}  // namespace thinbit::jinja
