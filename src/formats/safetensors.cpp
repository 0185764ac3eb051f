#include "formats/safetensors.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <limits>
#include <utility>

#include "base/error.h"
#include "base/json.h"
#include "base/sizes.h"
#include "tensor/half.h"

namespace thinbit {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr int64_t length_bytes = 8;
constexpr uint64_t max_header_bytes = 100'000'000;  // The format's own limit.
constexpr int64_t data_alignment = 4096;
constexpr const char* metadata_key = "__metadata__";

// The format spells thinbit's names of the types in capitals.
std::string with_case(std::string_view name, int (*convert)(int)) {
  std::string result;
  for (const unsigned char c : name) result += static_cast<char>(convert(c));
  return result;
}

std::string read_header(const File& file) {
  const int64_t size = file.size();
  std::string start(std::min<int64_t>(size, 64), '\0');
  file.read_at(0, std::as_writable_bytes(std::span(start)));
  refuse_lfs_pointer(start, file.path());

  uint64_t length = 0;
  file.read_at(0, std::as_writable_bytes(std::span(&length, 1)));
  require(length <= max_header_bytes, "{} is not a safetensors file: its header claims {} bytes",
          file.path().string(), length);
  require(std::cmp_less_equal(length, size - length_bytes),
          "{} is cut short: it has {} bytes, but its header alone claims {}", file.path().string(),
          size, length);
  std::string header(length, '\0');
  file.read_at(length_bytes, std::as_writable_bytes(std::span(header)));
  return header;
}

std::vector<int64_t> sizes_in(const Json& entry, const char* key) {
  const auto list = entry.find(key);
  require(list != entry.end() && list->is_array(), "it has no list `{}`", key);
  std::vector<int64_t> sizes;
  for (const Json& size : *list) {
    require(size.is_number_unsigned() && std::in_range<int64_t>(size.get<uint64_t>()),
            "its `{}` holds something that is not a size", key);
    sizes.push_back(size.get<int64_t>());
  }
  return sizes;
}

TensorInfo parse_tensor(const std::string& name, const Json& entry, int64_t data_start,
                        int64_t data_bytes) {
  const auto spelling = entry.find("dtype");
  require(spelling != entry.end() && spelling->is_string(), "it has no `dtype`");
  const auto dtype = dtype_named(with_case(spelling->get<std::string>(), std::tolower));
  if (!dtype) fail("the dtype {} is not supported", spelling->get<std::string>());

  TensorInfo tensor{name, *dtype, sizes_in(entry, "shape")};
  tensor.bytes = byte_count(tensor.dtype, tensor.shape);
  const std::vector<int64_t> range = sizes_in(entry, "data_offsets");
  require(range.size() == 2 && range[1] - range[0] == tensor.bytes,
          "its `data_offsets` do not span the {} bytes of its shape", tensor.bytes);
  require(range[1] <= data_bytes, "the file is cut short: {} more bytes are needed",
          range[1] - data_bytes);
  tensor.offset = data_start + range[0];
  return tensor;
}

Metadata parse_metadata(const Json& entry) {
  if (entry.is_null()) return {};
  require(entry.is_object() && std::all_of(entry.begin(), entry.end(),
                                           [](const Json& value) { return value.is_string(); }),
          "it must be an object of strings");
  return entry.get<Metadata>();
}

void check_coverage(const std::vector<TensorInfo>& tensors, int64_t data_start, const File& file) {
  std::vector<const TensorInfo*> by_offset;
  by_offset.reserve(tensors.size());
  for (const TensorInfo& tensor : tensors) by_offset.push_back(&tensor);
  std::ranges::sort(by_offset, {}, [](auto* t) { return std::pair(t->offset, t->bytes); });
  int64_t end = data_start;
  for (const TensorInfo* tensor : by_offset) {
    require(tensor->offset == end, "{}: tensor {} overlaps another or follows a gap",
            file.path().native(), tensor->name);
    end += tensor->bytes;
  }
  require(end == file.size(), "{} has {} stray bytes after its last tensor", file.path().native(),
          file.size() - end);
}

}  // namespace

SafetensorsFile::SafetensorsFile(const std::filesystem::path& path) : file_(path) {
  const std::string text = read_header(file_);
  const Json header = parse_json(text, "the header of " + path.string());
  require(header.is_object(), "the header of {} must be a JSON object", path.string());
  const int64_t data_start = length_bytes + std::ssize(text);
  const int64_t data_bytes = file_.size() - data_start;
  // A Json object is sorted by key.
  for (const auto& [name, entry] : header.get_ref<const Json::object_t&>()) {
    try {
      if (name == metadata_key) {
        metadata_ = parse_metadata(entry);
      } else {
        tensors_.push_back(parse_tensor(name, entry, data_start, data_bytes));
      }
    } catch (const Error& error) {
      fail("{}: cannot read {}: {}", path.string(), name, error.what());
    }
  }
  check_coverage(tensors_, data_start, file_);
}

const TensorInfo* SafetensorsFile::find(std::string_view name) const {
  const auto found = std::ranges::lower_bound(tensors_, name, std::less<>(), &TensorInfo::name);
  return found != tensors_.end() && found->name == name ? &*found : nullptr;
}

void SafetensorsFile::read_floats(const TensorInfo& tensor, int64_t first_element,
                                  std::span<float> out) const {
  const DType dtype = tensor.dtype;
  require(dtype == DType::f32 || dtype == DType::f16 || dtype == DType::bf16,
          "{}: tensor {} is {}, but must be f32, f16 or bf16", path().native(), tensor.name,
          dtype_name(dtype));
  const int64_t elements = tensor.bytes / dtype_size(dtype);
  require(first_element >= 0 && std::ssize(out) <= elements - first_element,
          "{}: tensor {} has {} elements, too few to read {} from {}", path().native(), tensor.name,
          elements, out.size(), first_element);

  int64_t offset = tensor.offset + first_element * dtype_size(dtype);
  if (dtype == DType::f32) return file_.read_at(offset, std::as_writable_bytes(out));
  std::array<uint16_t, 1 << 15> buffer;
  while (!out.empty()) {
    const std::span<uint16_t> halves(buffer.data(), std::min(buffer.size(), out.size()));
    file_.read_at(offset, std::as_writable_bytes(halves));
    widen_halves(dtype, halves, out.data());
    offset += static_cast<int64_t>(halves.size_bytes());
    out = out.subspan(halves.size());
  }
}

SafetensorsWriter::SafetensorsWriter(const std::filesystem::path& path,
                                     std::vector<TensorInfo> tensors, const Metadata& metadata)
    : tensors_(std::move(tensors)), bytes_written_(tensors_.size()), file_(path) {
  Json header = Json::object();
  header[metadata_key] = metadata;
  int64_t end = 0;
  for (TensorInfo& tensor : tensors_) {
    require(!header.contains(tensor.name), "{}: the tensor name {} is taken", path.native(),
            tensor.name);
    index_by_name_.emplace(tensor.name, &tensor - tensors_.data());
    tensor.offset = end;
    tensor.bytes = byte_count(tensor.dtype, tensor.shape);
    require(tensor.bytes <= std::numeric_limits<int64_t>::max() / 2 - end,
            "{}: tensor {} is too large", path.native(), tensor.name);
    end += tensor.bytes;
    header[tensor.name] = {{"dtype", with_case(dtype_name(tensor.dtype), std::toupper)},
                           {"shape", tensor.shape},
                           {"data_offsets", {tensor.offset, end}}};
  }

  // Metadata can hold paths, which need not be UTF-8.
  std::string text = header.dump(-1, ' ', false, Json::error_handler_t::replace);
  const int64_t data_start = round_up(length_bytes + std::ssize(text), data_alignment);
  const int64_t length = data_start - length_bytes;
  text.resize(length, ' ');
  file_.write_at(0, std::as_bytes(std::span(&length, 1)));
  file_.write_at(length_bytes, std::as_bytes(std::span(text)));
  for (TensorInfo& tensor : tensors_) tensor.offset += data_start;
}

void SafetensorsWriter::write(size_t index, int64_t byte_offset, std::span<const std::byte> bytes) {
  const TensorInfo& tensor = tensors_.at(index);
  require(byte_offset >= 0 && std::ssize(bytes) <= tensor.bytes - byte_offset,
          "tensor {} has {} bytes, too few to write {} at {}", tensor.name, tensor.bytes,
          bytes.size(), byte_offset);
  file_.write_at(tensor.offset + byte_offset, bytes);
  bytes_written_[index] += std::ssize(bytes);
}

void SafetensorsWriter::write(std::string_view name, int64_t byte_offset,
                              std::span<const std::byte> bytes) {
  const auto found = index_by_name_.find(name);
  require(found != index_by_name_.end(), "tensor {} was not declared", name);
  write(found->second, byte_offset, bytes);
}

void SafetensorsWriter::commit() {
  for (size_t i = 0; i < tensors_.size(); ++i) {
    require(bytes_written_[i] == tensors_[i].bytes, "tensor {} has {} bytes, but {} were written",
            tensors_[i].name, tensors_[i].bytes, bytes_written_[i].load());
  }
  file_.commit();
}

}  // namespace thinbit
