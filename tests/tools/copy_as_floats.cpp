// Passes tensors through thinbit's readers and writers, so that tests can hold them against numpy
// and safetensors.
//
//   copy_as_floats CHECKPOINT_FOLDER OUT.safetensors
//   copy_as_floats INTEGERS.npy OUT.npy
#include <iostream>

#include "formats/checkpoint.h"
#include "formats/npy.h"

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

void copy_array(const char* source, const char* target) {
  const NpyArray array = read_npy(source);
  const std::vector<int64_t> integers = array.integers();
  NpyWriter writer(target, array.shape);
  writer.write(std::vector<float>(integers.begin(), integers.end()));
  writer.commit();
}

}  // namespace
}  // namespace thinbit

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  try {
    if (std::filesystem::is_directory(argv[1])) {
      thinbit::copy_checkpoint(argv[1], argv[2]);
    } else {
      thinbit::copy_array(argv[1], argv[2]);
    }
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
