#include "formats/gguf.h"

#include "base/error.h"

namespace thinbit {
namespace {

namespace fs = std::filesystem;

constexpr int64_t max_parts = 99999;

struct Split {
  int64_t index;  // From 0, although file names count from 1.
  int64_t count;

  std::string suffix() const { return fmt::format("-{:05}-of-{:05}", index + 1, count); }
  bool operator==(const Split&) const = default;
};

Split split_of(const GgufHeader& header) {
  // Merging the parts leaves a count of 0.
  const int64_t count = header.get<int64_t>("split.count").value_or(0);
  if (count == 0) return {0, 1};
  const int64_t index = header.get<int64_t>("split.no").value_or(0);
  require(index >= 0 && index < count && count <= max_parts,
          "{}: split.no = {} and split.count = {} do not describe a part", header.path().native(),
          index, count);
  return {index, count};
}

GgufHeader open_part(const GgufHeader& known, int64_t index) {
  const Split split = split_of(known);
  std::string stem = known.path().stem();
  require(stem.ends_with(split.suffix()),
          "{} is part {} of {}, so its name must end in {}.gguf for the others to be found",
          known.path().native(), split.index + 1, split.count, split.suffix());
  stem.resize(stem.size() - split.suffix().size());
  const Split wanted{index, split.count};
  fs::path path = known.path();
  path.replace_filename(stem + wanted.suffix() + path.extension().string());
  require(fs::exists(fs::symlink_status(path)), "{} is missing: the model is split into {} files",
          path.native(), split.count);
  GgufHeader part(path);
  require(split_of(part) == wanted, "{} is not part {} of {}, by its split.no and split.count",
          path.native(), index + 1, split.count);
  return part;
}

GgufHeader open_first_part(const fs::path& path) {
  GgufHeader header(path);
  if (split_of(header).index == 0) return header;
  return open_part(header, 0);
}

}  // namespace

Gguf::Gguf(const fs::path& path) : first_(open_first_part(path)) {
  add_part(first_);
  const int64_t parts = split_of(first_).count;
  for (int64_t index = 1; index < parts; ++index) add_part(open_part(first_, index));
  const int64_t found = std::ssize(tensors_);
  const int64_t declared = first_.get<int64_t>("split.tensors.count").value_or(found);
  require(parts == 1 || declared == found,
          "{}: split.tensors.count is {}, but the {} parts hold {} tensors", paths_[0].native(),
          declared, parts, found);
}

void Gguf::add_part(const GgufHeader& part) {
  paths_.push_back(part.path());
  for (const GgufTensor& tensor : part.tensors()) {
    require(tensors_.emplace(tensor.name, tensor).second, "{} repeats the tensor {:.200}",
            part.path().native(), tensor.name);
  }
}

}  // namespace thinbit
