#include "frontends/onnx/tensor_proto.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "base/file.h"
#include "base/sizes.h"

namespace thinbit {
namespace {

namespace fs = std::filesystem;

// The Hugging Face cache links each file of a snapshot to a blob, so a link may lead to the folder
// that the model's own link leads to.
fs::path external_path(const fs::path& model, const fs::path& location) {
  const auto is_within = [](const fs::path& file, const fs::path& folder) {
    return std::ranges::mismatch(folder, file).in1 == folder.end();
  };
  const fs::path folder = fs::canonical(fs::absolute(model).parent_path());
  std::error_code missing;
  const fs::path path = fs::canonical(folder / location, missing);
  const bool stays = !location.empty() && location.is_relative() &&
                     !location.lexically_normal().string().starts_with("..");
  require(!stays || !missing, "its data is in {}, which is missing", (folder / location).string());
  require(stays &&
              (is_within(path, folder) || path.parent_path() == fs::canonical(model).parent_path()),
          "its data is in {}, outside the model's folder", location.string());
  return path;
}

Array read_external(const onnx::TensorProto& proto, int64_t bytes, std::vector<fs::path>& files) {
  require(!files.empty(), "its data is in another file");
  std::map<std::string, std::string> keys = {{"offset", "0"}, {"length", std::to_string(bytes)}};
  for (const auto& entry : proto.external_data()) keys[entry.key()] = entry.value();
  const File file(external_path(files.front(), keys["location"]));
  if (!std::ranges::contains(files, file.path())) files.push_back(file.path());
  int64_t offset = -1;
  std::from_chars(keys["offset"].data(), keys["offset"].data() + keys["offset"].size(), offset);
  require(offset >= 0 && bytes <= file.size() - offset && keys["length"] == std::to_string(bytes),
          "{} does not have its {} bytes at {:.20}", file.path().string(), bytes, keys["offset"]);
  const Array array(DType::u8, {bytes});
  file.read_at(offset, {array.writable(), static_cast<size_t>(bytes)});
  return array;
}

// Each entry of a typed field holds the bytes of one element, or of all that share a byte.
template <class Field>
Array from_field(const Field& field, int64_t width) {
  const Array array(DType::u8, {field.size() * width});
  for (int i = 0; i < field.size(); ++i) {
    std::memcpy(array.writable() + i * width, &field[i], std::min<size_t>(width, sizeof field[i]));
  }
  return array;
}

std::optional<Array> read_bytes(const onnx::TensorProto& proto, int64_t width, int64_t bytes,
                                std::vector<fs::path>& files) {
  if (proto.data_location() == onnx::TensorProto::EXTERNAL)
    return read_external(proto, bytes, files);
  if (proto.has_raw_data() || bytes == 0) {
    return Array::of_bytes(DType::u8, {std::ssize(proto.raw_data())},
                           std::as_bytes(std::span(proto.raw_data())));
  }
  if (proto.float_data_size() > 0) return from_field(proto.float_data(), width);
  if (proto.int32_data_size() > 0) return from_field(proto.int32_data(), width);
  if (proto.int64_data_size() > 0) return from_field(proto.int64_data(), width);
  if (proto.uint64_data_size() > 0) return from_field(proto.uint64_data(), width);
  if (proto.double_data_size() > 0) return from_field(proto.double_data(), width);
  return std::nullopt;
}

}  // namespace

OnnxType OnnxType::numbered(int64_t number) {
  using enum DType;
  static const std::map<int64_t, OnnxType> types = {
      {1, {f32}},   {2, {u8}},      {3, {i8}},     {4, {u16}},    {5, {i16}},   {6, {i32}},
      {7, {i64}},   {9, {boolean}}, {10, {f16}},   {11, {f64}},   {12, {u32}},  {13, {u64}},
      {16, {bf16}}, {21, {u8, 4}},  {22, {i8, 4}}, {25, {u8, 2}}, {26, {i8, 2}}};
  require(types.contains(number), "ONNX's element type {} is unsupported", number);
  return types.at(number);
}

OnnxTensor describe(const onnx::TensorProto& proto) {
  return {OnnxType::numbered(proto.data_type()),
          {proto.dims().begin(), proto.dims().end()},
          std::nullopt};
}

std::optional<Array> read_array(const onnx::TensorProto& proto, std::vector<fs::path>& files) {
  const auto [type, shape, none] = describe(proto);
  const int64_t count = element_count(shape);
  const int64_t bytes = type.bits > 0
                            ? count / (8 / type.bits) + (count % (8 / type.bits) > 0 ? 1 : 0)
                            : byte_count(type.dtype, shape);
  const std::optional<Array> raw = read_bytes(proto, dtype_size(type.dtype), bytes, files);
  if (!raw) return std::nullopt;
  require(raw->count() == bytes, "it has {} bytes, but its shape takes {}", raw->count(), bytes);
  if (type.bits == 0)
    return Array(type.dtype, shape, raw->bytes().data(), std::make_shared<Array>(*raw));
  // The first element has the low bits.
  const Array array(type.dtype, shape);
  const std::span<const uint8_t> packed = raw->values<uint8_t>();
  for (int64_t i = 0; i < count; ++i) {
    const auto high =
        static_cast<uint8_t>(packed[i * type.bits / 8] << (8 - type.bits - i * type.bits % 8));
    array.writable<uint8_t>()[i] =
        (type.dtype == DType::i8 ? static_cast<int8_t>(high) : high) >> (8 - type.bits);
  }
  return array;
}

void clear_data(onnx::TensorProto& proto) {
  onnx::TensorProto bare;
  bare.set_name(proto.name());
  bare.set_data_type(proto.data_type());
  *bare.mutable_dims() = proto.dims();
  proto.Swap(&bare);
}

}  // namespace thinbit
