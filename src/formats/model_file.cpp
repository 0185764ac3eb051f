#include "formats/model_file.h"

#include <xxhash.h>

#include <cstring>

#include "base/error.h"
#include "base/sizes.h"

// Where xxHash was built with it, this picks the CPU's widest vectors.
#ifdef THINBIT_XXH_DISPATCH
#include <xxh_x86dispatch.h>
#endif

namespace thinbit {
namespace {

constexpr const char* version_key = "thinbit.version";
constexpr int64_t checksum_bytes = sizeof(uint64_t);
constexpr int64_t piece_bytes = 1 << 20;
constexpr int64_t huge_page_bytes = 2 << 20;

std::vector<TensorInfo> with_checksum(const ModelFileWriter::Sizes& sizes) {
  std::vector<TensorInfo> tensors;
  for (const auto& [name, bytes] : sizes) tensors.push_back({name, DType::u8, {bytes}});
  tensors.push_back({"checksum", DType::u8, {checksum_bytes}});
  return tensors;
}

Metadata with_version(Metadata metadata) {
  metadata[version_key] = std::to_string(model_file_version);
  return metadata;
}

}  // namespace

uint64_t model_file_checksum(std::span<const std::byte> file, ThreadPool& pool) {
  const int64_t size = std::ssize(file) - checksum_bytes;
  std::vector<uint64_t> hashes(divide_up(size, piece_bytes));
  pool.for_each(static_cast<int>(hashes.size()), [&](int piece, int /*thread*/) {
    const int64_t first = piece * piece_bytes;
    hashes[piece] = XXH3_64bits(&file[first], std::min(piece_bytes, size - first));
  });
  return XXH3_64bits(hashes.data(), std::span(hashes).size_bytes());
}

ModelFile::ModelFile(const std::filesystem::path& path, ThreadPool& pool)
    : header_(path), mapping_(header_.file()) {
  const auto version = header_.metadata().find(version_key);
  require(version != header_.metadata().end(),
          "{} is a safetensors file, but no model by itself: name its checkpoint folder",
          path.string());
  require(version->second == std::to_string(model_file_version),
          "{} has version {:.20} of the .thinbit format, and this thinbit reads version {}: "
          "upgrade thinbit",
          path.string(), version->second, model_file_version);
  uint64_t stored = 0;
  std::memcpy(&stored, mapping_.bytes().last(checksum_bytes).data(), checksum_bytes);
  require(stored == model_file_checksum(mapping_.bytes(), pool),
          "{} is damaged: its checksum does not match; copy or compile it again", path.string());
}

std::optional<std::span<const std::byte>> ModelFile::find(std::string_view name) const {
  const TensorInfo* tensor = header_.find(name);
  if (tensor == nullptr) return std::nullopt;
  return mapping_.bytes().subspan(tensor->offset, tensor->bytes);
}

ModelFileWriter::ModelFileWriter(const std::filesystem::path& path, const Sizes& tensors,
                                 Metadata metadata)
    : writer_(path, with_checksum(tensors), with_version(std::move(metadata))),
      zeros_(huge_page_bytes),
      is_started_(size() / huge_page_bytes) {}

int64_t ModelFileWriter::size() const { return writer_.tensors().back().offset + checksum_bytes; }

// Linux caches a file in pieces as large as its writes. One write for each whole huge page, before
// the small ones, makes the file nearly three times as fast to map.
void ModelFileWriter::write(size_t index, int64_t byte_offset, std::span<const std::byte> bytes) {
  const int64_t first = writer_.tensors().at(index).offset + byte_offset;
  const int64_t end =
      std::min(divide_up(first + std::ssize(bytes), huge_page_bytes), std::ssize(is_started_));
  const int64_t after_header = divide_up(writer_.tensors().front().offset, huge_page_bytes);
  for (int64_t page = std::max(first / huge_page_bytes, after_header); page < end; ++page) {
    const std::scoped_lock lock(mutex_);
    if (is_started_[page]) continue;
    writer_.partial().write_at(page * huge_page_bytes, {zeros_.data(), huge_page_bytes});
    is_started_[page] = true;
  }
  writer_.write(index, byte_offset, bytes);
}

void ModelFileWriter::commit(ThreadPool& pool) {
  const File& partial = writer_.partial();
  partial.resize(size());
  const uint64_t checksum = model_file_checksum(MappedFile(partial).bytes(), pool);
  write(writer_.tensors().size() - 1, 0, std::as_bytes(std::span(&checksum, 1)));
  writer_.commit();
}

}  // namespace thinbit
