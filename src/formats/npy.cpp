#include "formats/npy.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/file.h"
#include "base/sizes.h"

namespace thinbit {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr size_t max_npy_rank = 64;  // NumPy's own limit.

struct TypeCode {
  std::string_view code;
  DType dtype;
};

constexpr auto type_codes = std::to_array<TypeCode>({
    {"f2", DType::f16},
    {"f4", DType::f32},
    {"f8", DType::f64},
    {"i1", DType::i8},
    {"i2", DType::i16},
    {"i4", DType::i32},
    {"i8", DType::i64},
    {"u1", DType::u8},
    {"u2", DType::u16},
    {"u4", DType::u32},
    {"u8", DType::u64},
    {"b1", DType::boolean},
});

// Removes `count` bytes from the front of `rest` and returns them.
std::string_view take(std::string_view& rest, size_t count) {
  require(count <= rest.size(), "it is cut short");
  const std::string_view front = rest.substr(0, count);
  rest.remove_prefix(count);
  return front;
}

// Returns the header without spaces and with one kind of quote, which writers differ in.
std::string take_header(std::string_view& rest) {
  require(!rest.starts_with("PK"), "it is an .npz archive; save one array with numpy.save");
  require(take(rest, magic.size()) == magic, "it is not an .npy file");
  const int version = static_cast<unsigned char>(take(rest, 2)[0]);
  require(version >= 1 && version <= 3, "version {} of the format is not supported", version);
  const std::string_view length_bytes = take(rest, version == 1 ? 2 : 4);
  uint32_t length = 0;
  std::memcpy(&length, length_bytes.data(), length_bytes.size());
  std::string header(take(rest, length));
  std::erase(header, ' ');
  std::ranges::replace(header, '"', '\'');
  return header;
}

// The text between `opening` and the next `closing`.
std::string_view field(std::string_view header, std::string_view opening, char closing) {
  const size_t start = header.find(opening);
  const size_t end = start == header.npos ? start : header.find(closing, start + opening.size());
  require(end != header.npos, "its header lacks {}...{}", opening, closing);
  return header.substr(0, end).substr(start + opening.size());
}

DType parse_type(std::string_view description) {
  if (description.find_first_of("<>|=") == 0) {
    const auto found = std::ranges::find(type_codes, description.substr(1), &TypeCode::code);
    if (found != type_codes.end()) return found->dtype;
  }
  fail("its type '{:.20}' is not a plain number", description);
}

Shape parse_shape(std::string_view text) {
  Shape shape;
  while (!text.empty()) {
    require(shape.size() < max_npy_rank, "it has more than {} dimensions", max_npy_rank);
    const auto [end, error] =
        std::from_chars(text.data(), text.data() + text.size(), shape.emplace_back());
    text.remove_prefix(end - text.data());
    require(error == std::errc() && (text.empty() || take(text, 1) == ","),
            "its shape is not a list of sizes");
  }
  return shape;
}

void swap_bytes(NpyArray& array) {
  const int64_t size = dtype_size(array.dtype);
  for (auto at = array.data.begin(); at != array.data.end(); at += size)
    std::reverse(at, at + size);
}

// In Fortran's order, the first index runs fastest.
void to_row_major(NpyArray& array) {
  const int64_t size = dtype_size(array.dtype);
  const int64_t count = std::ssize(array.data) / size;
  std::vector<std::byte> rows(array.data.size());
  for (int64_t source = 0; source < count; ++source) {
    int64_t target = 0;
    int64_t rest = source;
    for (const int64_t dimension : array.shape) {
      target = target * dimension + rest % dimension;
      rest /= dimension;
    }
    std::memcpy(&rows[target * size], &array.data[source * size], size);
  }
  array.data = std::move(rows);
}

void parse_array(std::string_view rest, NpyArray& array) {
  const std::string header = take_header(rest);
  require(!header.contains("'descr':["), "it holds records, not plain numbers");
  const std::string_view description = field(header, "'descr':'", '\'');
  array.dtype = parse_type(description);
  array.shape = parse_shape(field(header, "'shape':(", ')'));
  const bool fortran_order = header.contains("'fortran_order':True");
  require(fortran_order || header.contains("'fortran_order':False"),
          "its header lacks 'fortran_order'");

  const auto data = std::as_bytes(std::span(take(rest, byte_count(array.dtype, array.shape))));
  require(rest.empty(), "it has {} stray bytes after the array", rest.size());
  array.data.assign(data.begin(), data.end());
  if (description.starts_with('>')) swap_bytes(array);
  if (fortran_order) to_row_major(array);
}

template <class Integer>
std::vector<int64_t> widened(std::span<const std::byte> data) {
  std::vector<int64_t> values(data.size() / sizeof(Integer));
  for (size_t i = 0; i < values.size(); ++i) {
    Integer value = 0;
    std::memcpy(&value, &data[i * sizeof value], sizeof value);
    values[i] = value;
  }
  return values;
}

}  // namespace

std::vector<int64_t> NpyArray::integers() const {
  require(dtype == DType::i64 || dtype == DType::i32, "{} holds {}, but must hold int64 or int32",
          path.string(), dtype_name(dtype));
  return dtype == DType::i64 ? widened<int64_t>(data) : widened<int32_t>(data);
}

NpyArray read_npy(const std::filesystem::path& path) {
  const std::string bytes = read_file(path);
  refuse_lfs_pointer(bytes, path);
  return parse_npy(bytes, path);
}

NpyArray parse_npy(std::string_view bytes, const std::filesystem::path& path) {
  NpyArray array;
  array.path = path;
  try {
    parse_array(bytes, array);
  } catch (const Error& error) {
    fail("cannot read {}: {}", path.string(), error.what());
  }
  return array;
}

NpyWriter::NpyWriter(const std::filesystem::path& path, const Shape& shape, DType dtype)
    : file_(path), value_bytes_(dtype_size(dtype)), values_left_(element_count(shape)) {
  require(shape.size() <= max_npy_rank, "{} cannot have {} dimensions", path.string(),
          shape.size());
  const auto type = std::ranges::find(type_codes, dtype, &TypeCode::dtype);
  require(type != type_codes.end(), "{} cannot hold {}, which NumPy lacks", path.string(),
          dtype_name(dtype));
  std::string header =
      fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': (", type->code);
  for (const int64_t dimension : shape) header += std::to_string(dimension) + ", ";
  header += ")}";

  // The header ends with a newline, and is padded so that the data starts at a multiple of 64.
  constexpr int64_t prefix_bytes = 10;
  offset_ = round_up(prefix_bytes + std::ssize(header) + 1, 64);
  const int64_t length = offset_ - prefix_bytes;
  header.resize(length - 1, ' ');
  std::string start(magic);
  start += {1, 0, static_cast<char>(length & 0xff), static_cast<char>(length >> 8)};
  start += header + '\n';
  file_.write_at(0, std::as_bytes(std::span(start)));
}

void NpyWriter::write(std::span<const std::byte> bytes) {
  const int64_t count = std::ssize(bytes) / value_bytes_;
  require(count <= values_left_, "the array has room for {} more values, not {}", values_left_,
          count);
  file_.write_at(offset_, bytes);
  offset_ += std::ssize(bytes);
  values_left_ -= count;
}

void NpyWriter::commit() {
  require(values_left_ == 0, "the array lacks its last {} values", values_left_);
  file_.commit();
}

}  // namespace thinbit
