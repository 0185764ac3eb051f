// Passes tensors through thinbit's readers and writers, so that tests can hold them against numpy
// and safetensors.
//
//   copy_as_floats CHECKPOINT_FOLDER OUT.safetensors
//   copy_as_floats INTEGERS.npy OUT.npy
//   copy_as_floats ARRAYS.npz OUT_FOLDER   (these keep their types)
//   copy_as_floats MODEL OUT.safetensors [--packed] NAME...
//
// The last reads the tensors as a graph would. With --packed, matrices also pass through panels.
#include <iostream>

#include "formats/checkpoint.h"
#include "formats/npz.h"
#include "frontends/model_source.h"
#include "tensor/panel.h"

namespace thinbit {
namespace {

void copy_checkpoint(const char* folder, const char* target) {
  const Checkpoint checkpoint(folder);
  std::vector<TensorInfo> tensors;
  for (const std::string& name : checkpoint.names()) {
    tensors.push_back({name, DType::f32, checkpoint.find(name)->shape});
  }
  SafetensorsWriter writer(target, tensors, {{"source", folder}});
  for (const TensorInfo& tensor : tensors) {
    std::vector<float> values(element_count(tensor.shape));
    checkpoint.read_floats(tensor, 0, values);
    writer.write(tensor.name, 0, std::as_bytes(std::span(values)));
  }
  writer.commit();
}

std::vector<float> floats_of(const StoredTensor& tensor, bool packed) {
  std::vector<float> values(element_count(tensor.shape));
  const int64_t rows = tensor.shape.size() == 2 ? tensor.shape[0] : 1;
  WeightRow row;
  for (int64_t index = 0; index < rows; ++index) {
    tensor.read_row(index, row);
    if (packed) {
      const PanelLayout layout(row.format, row.inputs);
      std::vector<std::byte> panels(layout.matrix_bytes(channel_unit));
      store_channel(layout, row, index % channel_unit, panels.data());
      row = {};
      load_channel(layout, panels.data(), index % channel_unit, row);
    }
    const std::span<float> floats = row.to_floats();
    for (int64_t i = 0; i < row.inputs; ++i) {
      const int64_t input = tensor.input_order.empty() ? i : tensor.input_order[i];
      values[index * row.inputs + input] = floats[i];
    }
  }
  return values;
}

void copy_weights(const char* model, const char* target, std::vector<std::string> names) {
  const bool packed = std::erase(names, "--packed") > 0;
  const ModelSource source =
      std::filesystem::is_directory(model) ? open_checkpoint(model) : open_gguf(model);
  std::vector<StoredTensor> stored;
  std::vector<TensorInfo> tensors;
  for (const std::string& name : names) {
    stored.push_back(source.weights->find(name).value());
    tensors.push_back({name, DType::f32, stored.back().shape});
  }
  SafetensorsWriter writer(target, tensors);
  for (size_t i = 0; i < stored.size(); ++i) {
    const std::vector<float> values = floats_of(stored[i], packed);
    writer.write(i, 0, std::as_bytes(std::span(values)));
  }
  writer.commit();
}

void copy_array(const char* source, const char* target) {
  const NpyArray array = read_npy(source);
  const std::vector<int64_t> integers = array.integers();
  NpyWriter writer(target, array.shape);
  writer.write(std::vector<float>(integers.begin(), integers.end()));
  writer.commit();
}

void copy_archive(const char* source, const std::filesystem::path& folder) {
  for (const auto& [name, array] : read_npz(source)) {
    NpyWriter writer(folder / (name + ".npy"), array.shape, array.dtype);
    writer.write(array.data);
    writer.commit();
  }
}

}  // namespace
}  // namespace thinbit

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  try {
    if (argc > 3) {
      thinbit::copy_weights(argv[1], argv[2], {argv + 3, argv + argc});
    } else if (std::filesystem::is_directory(argv[1])) {
      thinbit::copy_checkpoint(argv[1], argv[2]);
    } else if (std::string_view(argv[1]).ends_with(".npz")) {
      thinbit::copy_archive(argv[1], argv[2]);
    } else {
      thinbit::copy_array(argv[1], argv[2]);
    }
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
