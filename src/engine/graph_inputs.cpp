#include "engine/graph_inputs.h"

#include <algorithm>
#include <sstream>

#include "base/error.h"
#include "base/file.h"
#include "base/plain_text.h"
#include "formats/npz.h"
#include "tensor/view.h"

namespace thinbit {
namespace {

namespace fs = std::filesystem;

std::string extension_of(const fs::path& path) {
  std::string text = path.extension();
  for (char& letter : text)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return text;
}

bool is_image(const fs::path& path) {
  return std::ranges::contains(std::array<std::string_view, 4>{".jpg", ".jpeg", ".png", ".bmp"},
                               extension_of(path));
}

const OnnxInput& input_named(const OnnxModel& onnx, const std::string& name, const fs::path& path) {
  if (name.empty()) {
    require(onnx.inputs.size() == 1,
            "the model has {} inputs, so {} must be an .npz file or have a name",
            onnx.inputs.size(), path.string());
    return onnx.inputs.front();
  }
  const auto found = std::ranges::find(onnx.inputs, name, &OnnxInput::name);
  require(found != onnx.inputs.end(),
          "the model has no input '{:.100}'; `thinbit inspect` lists them", name);
  return *found;
}

// One sample may lack the axis of the batch.
Array batched(const NpyArray& file, const OnnxInput& input) {
  Shape shape = file.shape;
  if (input.shape && input.shape->size() == shape.size() + 1) shape.insert(shape.begin(), 1);
  return Array::of_bytes(file.dtype, shape, file.data);
}

int64_t token_limit(const Documents& documents) {
  double limit = INT32_MAX;
  for (const auto& [document, key] : {std::pair("tokenizer_config.json", "model_max_length"),
                                      {"config.json", "max_position_embeddings"}}) {
    const Json value = documents.json_object(document).value(key, Json());
    if (value.is_number() && value >= 2) limit = std::min(limit, value.get<double>());
  }
  return static_cast<int64_t>(limit);
}

}  // namespace

bool InputReader::reads(const fs::path& path) {
  return is_image(path) || extension_of(path) == ".npy" || extension_of(path) == ".npz";
}

Arrays InputReader::from_file(const fs::path& path, std::string name) const {
  const OnnxModel& onnx = model_.onnx;
  Arrays arrays;
  if (extension_of(path) == ".npz") {
    const auto files = read_npz(path);
    for (const auto& [key, file] : files) {
      const OnnxInput& input =
          input_named(onnx, files.size() == 1 && onnx.inputs.size() == 1 ? "" : key, path);
      arrays.emplace(input.name, batched(file, input));
    }
    return arrays;
  }
  const OnnxInput& input = input_named(onnx, name, path);
  arrays.emplace(input.name,
                 is_image(path) ? from_image(path, input) : batched(read_npy(path), input));
  return arrays;
}

Array InputReader::from_image(const fs::path& path, const OnnxInput& input) const {
  const Shape declared = input.shape.value_or(Shape(4, -1));
  require(declared.size() == 4 && is_float(input.dtype) && std::abs(declared[0]) == 1 &&
              (declared[1] == 3 || declared[1] < 0 || declared[3] == 3),
          "{} is an image, but the input '{:.100}' does not take one RGB image as floats",
          path.string(), input.name);
  const bool is_channels_last = declared[1] != 3 && declared[3] == 3;
  if (!preprocessing_) preprocessing_.emplace(model_.documents);
  const auto size = [&](size_t axis) {
    return std::max<int64_t>(declared[is_channels_last ? axis - 1 : axis], 0);
  };
  const auto [shape, values] = preprocessing_->apply(path, size(2), size(3));
  View view = View::dense({1, shape[0], shape[1], shape[2]});
  if (!is_channels_last) return Array::of(view.shape, values);
  view = view.permuted({0, 2, 3, 1});
  const Array array(DType::f32, view.shape);
  for (int64_t i = 0; i < std::ssize(values); ++i)
    array.writable<float>()[i] = values[view.offset_of(i)];
  return array;
}

Arrays InputReader::from_text(std::string_view text, bool cuts) const {
  const std::vector<OnnxInput>& inputs = model_.onnx.inputs;
  const auto ids_input = std::ranges::find(inputs, "input_ids", &OnnxInput::name);
  require(ids_input != inputs.end(),
          "the model takes no text, since it has no input named input_ids");
  if (!tokenizer_) {
    tokenizer_ = Tokenizer::from_documents(model_.documents);
    max_tokens_ = token_limit(model_.documents);
  }
  const Shape declared = ids_input->shape.value_or(Shape{});
  const int64_t fixed = declared.size() == 2 ? declared[1] : -1;
  const int64_t limit = fixed > 1 ? fixed : max_tokens_;
  std::vector<Token> tokens = tokenizer_->encode(text, {.add_special_tokens = true});
  require(cuts || std::ssize(tokens) <= limit, "the text has {} tokens, but the model takes {}",
          tokens.size(), limit);
  // The last token is the one that ends a text.
  if (std::ssize(tokens) > limit) tokens.erase(tokens.begin() + limit - 1, tokens.end() - 1);

  const int64_t length = std::max(fixed, std::ssize(tokens));
  std::map<std::string, std::vector<int64_t>> lists = {
      {"input_ids", {tokens.begin(), tokens.end()}},
      {"attention_mask", std::vector<int64_t>(tokens.size(), 1)},
      {"token_type_ids", {}},
      {"position_ids", all_axes(length)}};
  Arrays arrays;
  for (const OnnxInput& input : inputs) {
    require(lists.contains(input.name), "a text does not give the input '{:.100}'", input.name);
    lists[input.name].resize(length);
    arrays.emplace(input.name, Array::of({1, length}, lists[input.name]).as(input.dtype));
  }
  return arrays;
}

Samples::Samples(const fs::path& path, const GraphModel& model)
    : model_(model), reader_(model), path_(path) {
  if (is_directory(path)) {
    for (auto entry = fs::recursive_directory_iterator(path); entry != fs::end(entry); ++entry) {
      // Such as the "._" files of macOS.
      if (entry->path().filename().string().starts_with('.')) {
        entry.disable_recursion_pending();
      } else if (entry->is_regular_file() && InputReader::reads(entry->path())) {
        files_.push_back(entry->path());
      }
    }
    std::ranges::sort(files_);
    require(!files_.empty(), "{} has no JPEG, PNG, BMP, .npy or .npz files", path.string());
  } else if (InputReader::reads(path)) {
    files_ = {path};
  } else {
    std::string all = plain_text(read_file(path));
    std::ranges::replace(all, '\r', '\n');
    std::istringstream text(all);
    for (std::string line; std::getline(text, line);) {
      if (line.find_first_not_of(" \t") != std::string::npos) lines_.push_back(line);
    }
    require(!lines_.empty(), "{} has no text", path.string());
  }
}

std::string Samples::name_of(int64_t index) const {
  return files_.empty() ? fmt::format("{}, sample {}", path_.string(), index + 1)
                        : files_[index].string();
}

Arrays Samples::operator[](int64_t index) const {
  try {
    return checked_inputs(model_.onnx, files_.empty() ? reader_.from_text(lines_[index], true)
                                                      : reader_.from_file(files_[index]));
  } catch (const Error& error) {
    if (std::string_view(error.what()).contains(name_of(index))) throw;
    fail("{}: {}", name_of(index), error.what());
  }
}

}  // namespace thinbit
