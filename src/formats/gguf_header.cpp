#include "formats/gguf_header.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>
#include <variant>

#include "base/error.h"
#include "base/json.h"
#include "base/sizes.h"

namespace thinbit {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr uint32_t max_rank = 4;
constexpr int64_t default_alignment = 32;
constexpr int64_t max_alignment = int64_t{1} << 30;
constexpr uint32_t list_type = 9;

using Scalar = std::variant<int64_t, double, bool, std::string_view>;
constexpr std::array scalar_kinds = {"whole number", "number", "boolean", "string"};

template <class T>
std::optional<T> convert(const Scalar& scalar) {
  if constexpr (std::is_same_v<T, double>) {
    if (const auto* whole = std::get_if<int64_t>(&scalar)) return static_cast<double>(*whole);
  }
  const T* value = std::get_if<T>(&scalar);
  return value != nullptr ? std::optional(*value) : std::nullopt;
}

}  // namespace

class GgufHeader::Cursor {
 public:
  Cursor(std::span<const std::byte> bytes, const std::filesystem::path& file)
      : rest(bytes), path(file.native()) {}

  std::string_view take(uint64_t count) {
    if (count > rest.size()) fail("{} is cut short or damaged: it ends inside its header", path);
    const std::string_view taken(reinterpret_cast<const char*>(rest.data()), count);
    rest = rest.subspan(count);
    return taken;
  }

  template <class T>
  T read() {
    T value;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  std::string_view text() { return take(read<uint64_t>()); }

  // Sizes past the range of int64_t are all too large alike.
  int64_t size() { return static_cast<int64_t>(std::min<uint64_t>(read<uint64_t>(), INT64_MAX)); }

  Scalar scalar(uint32_t type, std::string_view key) {
    // clang-format off
    switch (type) {
      case 0: return int64_t{read<uint8_t>()};
      case 1: return int64_t{read<int8_t>()};
      case 2: return int64_t{read<uint16_t>()};
      case 3: return int64_t{read<int16_t>()};
      case 4: return int64_t{read<uint32_t>()};
      case 5: return int64_t{read<int32_t>()};
      case 6: return double{read<float>()};
      case 7: return read<uint8_t>() != 0;
      case 8: return text();
      case 10: return size();
      case 11: return read<int64_t>();
      case 12: return read<double>();
      case list_type: fail("{}: {:.200} is a list of lists, which is not supported", path, key);
      default: fail("{}: {:.200} has the unknown value type {}", path, key, type);
    }
    // clang-format on
  }

  std::span<const std::byte> rest;
  std::string_view path;
};

GgufHeader::GgufHeader(const std::filesystem::path& path)
    : file_(std::make_shared<const File>(path)), mapping_(path) {
  const std::span<const std::byte> bytes = mapping_.bytes();
  const std::string_view start = Cursor(bytes, path).take(bytes.size());
  refuse_lfs_pointer(start, path);
  require(start.starts_with("GGUF"), "{} is not a GGUF file", path.native());

  Cursor cursor(bytes.subspan(4), path);
  const auto version = cursor.read<uint32_t>();
  require(version == 0 || version % (1 << 24) != 0,
          "{} is big-endian: convert it with llama.cpp's gguf_convert_endian.py", path.native());
  require(version == 2 || version == 3, "{} is of GGUF version {}, but thinbit reads 2 and 3",
          path.native(), version);
  // Nothing is reserved by these counts, so a false one only runs into the end of the file.
  const int64_t tensor_count = cursor.size();
  const int64_t key_count = cursor.size();
  for (int64_t i = 0; i < key_count; ++i) read_key(cursor);
  for (int64_t i = 0; i < tensor_count; ++i) read_tensor(cursor);
  place_tensors(std::ssize(bytes) - std::ssize(cursor.rest));
}

void GgufHeader::read_key(Cursor& cursor) {
  const std::string_view key = cursor.text();
  Value value{cursor.read<uint32_t>(), false, 1, {}};
  if (value.type == list_type) value = {cursor.read<uint32_t>(), true, cursor.read<uint64_t>(), {}};
  value.bytes = cursor.rest;
  for (uint64_t i = 0; i < value.count; ++i) cursor.scalar(value.type, key);
  require(values_.emplace(key, value).second, "{} has the key {:.200} twice", cursor.path, key);
}

void GgufHeader::read_tensor(Cursor& cursor) {
  GgufTensor& tensor = tensors_.emplace_back();
  tensor.name = cursor.text();
  const auto rank = cursor.read<uint32_t>();
  require(rank <= max_rank, "{}: tensor {:.200} has {} dimensions, but GGUF allows {}", cursor.path,
          tensor.name, rank, max_rank);
  for (uint32_t i = 0; i < rank; ++i) tensor.shape.insert(tensor.shape.begin(), cursor.size());
  tensor.type = cursor.read<uint32_t>();
  tensor.offset = cursor.size();
  tensor.file = file_;
}

void GgufHeader::place_tensors(int64_t header_bytes) {
  const int64_t alignment = get<int64_t>("general.alignment").value_or(default_alignment);
  require(alignment > 0 && alignment <= max_alignment && std::has_single_bit<uint64_t>(alignment),
          "{}: general.alignment must be a power of two up to {}, not {}", path().native(),
          max_alignment, alignment);
  const int64_t data_start = round_up(header_bytes, alignment);
  const int64_t data_bytes = std::ssize(mapping_.bytes()) - data_start;
  // An empty tensor has the offset of the one after it.
  std::ranges::sort(tensors_, {}, [](const GgufTensor& tensor) {
    return std::pair(tensor.offset, !std::ranges::contains(tensor.shape, 0));
  });
  for (size_t i = 0; i < tensors_.size(); ++i) {
    GgufTensor& tensor = tensors_[i];
    require(tensor.offset <= data_bytes, "{} is cut short: it ends before tensor {:.200}",
            path().native(), tensor.name);
    require(tensor.offset % alignment == 0, "{}: tensor {:.200} is not aligned to {} bytes",
            path().native(), tensor.name, alignment);
    tensor.room = (i + 1 < tensors_.size() ? tensors_[i + 1].offset : data_bytes) - tensor.offset;
    tensor.offset += data_start;
  }
}

std::vector<std::string_view> GgufHeader::keys() const {
  std::vector<std::string_view> names;
  for (const auto& [key, value] : values_) names.push_back(key);
  return names;
}

template <class T>
std::vector<T> GgufHeader::list(std::string_view key) const {
  const auto found = values_.find(key);
  if (found == values_.end()) return {};
  const Value& value = found->second;
  Cursor cursor(value.bytes, path());
  std::vector<T> items;
  items.reserve(value.count);
  while (items.size() < value.count) {
    const Scalar scalar = cursor.scalar(value.type, key);
    const std::optional<T> item = convert<T>(scalar);
    if (!item) {
      fail("{}: {} holds a {} where a {} belongs", cursor.path, key, scalar_kinds[scalar.index()],
           scalar_kinds[Scalar(T{}).index()]);
    }
    items.push_back(*item);
  }
  return items;
}

template <class T>
std::optional<T> GgufHeader::get(std::string_view key) const {
  if (!has(key)) return std::nullopt;
  require(!values_.at(key).is_list, "{}: {} must be one value, not a list", path().native(), key);
  return T{list<T>(key).front()};
}

Json GgufHeader::json(std::string_view key) const {
  if (!has(key)) return nullptr;
  const Value& value = values_.at(key);
  Cursor cursor(value.bytes, path());
  Json items = Json::array();
  while (items.size() < value.count) {
    std::visit([&](auto item) { items.push_back(item); }, cursor.scalar(value.type, key));
  }
  return value.is_list ? std::move(items) : std::move(items[0]);
}

template std::optional<int64_t> GgufHeader::get(std::string_view) const;
template std::optional<double> GgufHeader::get(std::string_view) const;
template std::optional<bool> GgufHeader::get(std::string_view) const;
template std::optional<std::string_view> GgufHeader::get(std::string_view) const;
template std::vector<int64_t> GgufHeader::list(std::string_view) const;
template std::vector<double> GgufHeader::list(std::string_view) const;
template std::vector<bool> GgufHeader::list(std::string_view) const;
template std::vector<std::string_view> GgufHeader::list(std::string_view) const;

}  // namespace thinbit
