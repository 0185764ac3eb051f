// A UTF-8 string that remembers which of its bytes came from the request. Every string operation
// is built from the few here, so none can lose that.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace thinbit::jinja {

inline constexpr size_t npos = std::string_view::npos;

enum class Origin : uint8_t { model, request };

class Text {
 public:
  struct Range {
    size_t begin;
    size_t end;
  };
  // Appends to `out` what becomes of the character that starts at `offset`.
  using Rewrite = std::function<void(std::string& out, char32_t character, size_t offset)>;

  Text() = default;
  explicit Text(std::string_view bytes, Origin origin = Origin::model) { append(bytes, origin); }

  std::string_view bytes() const { return bytes_; }
  size_t size() const { return bytes_.size(); }
  bool empty() const { return bytes_.empty(); }
  // The number of code points.
  size_t length() const { return length_; }
  // Sorted byte ranges, neither empty nor touching.
  const std::vector<Range>& from_request() const { return from_request_; }

  void append(std::string_view bytes, Origin origin = Origin::model);
  // Appends the bytes [begin, end) of another text.
  void append(const Text& other, size_t begin, size_t end);
  void append(const Text& other) { append(other, 0, other.size()); }

  Text part(size_t begin, size_t end) const;
  // Each character's replacement has that character's origin.
  Text rewritten(const Rewrite& rewrite) const;

  // Where code point `index` starts, for an index up to length().
  size_t offset_of(size_t index) const;
  // The offset of the next occurrence, or npos. Takes linear time.
  size_t find(std::string_view needle, size_t from = 0) const;

 private:
  // Calls visit(begin, end, origin) for each stretch of one origin in [begin, end).
  template <class Visit>
  void visit_runs(size_t begin, size_t end, Visit visit) const;

  std::string bytes_;
  size_t length_ = 0;
  std::vector<Range> from_request_;
};

}  // namespace thinbit::jinja
