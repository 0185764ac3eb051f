#include "fuzz/targets.h"

#include <array>
#include <random>
#include <stdexcept>

namespace thinbit::fuzzing {
namespace {

constexpr std::string_view separator = "\n-----\n";

}  // namespace

void FuzzTarget::read(std::string_view input) const {
  require(!input.empty(), "the input is empty");
  entrances[static_cast<uint8_t>(input.front()) % entrances.size()].read(input.substr(1));
}

Inputs FuzzTarget::seeds() const {
  Inputs all;
  for (size_t i = 0; i < entrances.size(); ++i) {
    for (const std::string& seed : entrances[i].seeds()) all.push_back(static_cast<char>(i) + seed);
  }
  return all;
}

const std::map<std::string, FuzzTarget>& targets() {
  static const std::map<std::string, FuzzTarget> all = {
      {"gguf", gguf_target()},
      {"image", image_target()},
      {"npy", npy_target()},
      {"onnx", onnx_target()},
      {"plan", plan_target()},
      {"safetensors", safetensors_target()},
      {"template", template_target()},
      {"thinbit", thinbit_target()},
      {"tokenizer", tokenizer_target()},
  };
  return all;
}

std::string join_parts(const Inputs& parts) {
  std::string joined;
  for (const std::string& part : parts) joined.append(part).append(separator);
  return joined.substr(0, joined.size() - separator.size());
}

std::string_view take_part(std::string_view& input) {
  const std::string_view part = input.substr(0, input.find(separator));
  input.remove_prefix(std::min(input.size(), part.size() + separator.size()));
  return part;
}

std::string with_number_changed(std::string input, uint32_t seed) {
  constexpr std::array edges = {"0",
                                "-1",
                                "4096",
                                "65536",
                                "16777216",
                                "2147483647",
                                "4294967296",
                                "9223372036854775807",
                                "18446744073709551615",
                                "1e38",
                                "0.5"};
  constexpr const char* digits = "0123456789";
  std::minstd_rand random(seed);
  const size_t first = input.find_first_of(digits, random() % (input.size() + 1));
  if (first == input.npos) return input;
  const std::string number =
      random() % 2 == 0 ? edges[random() % edges.size()] : std::to_string(random() % 80);
  return input.replace(first, input.find_first_not_of(digits, first) - first, number);
}

const Scratch& scratch() {
  static const Scratch folder;
  setenv("THINBIT_CACHE", (folder / "cache").c_str(), 1);
  return folder;
}

void read_rows(const StoredTensor& tensor) {
  // A model asks for no empty tensor, whose other sizes the file does not bound.
  if (std::ranges::contains(tensor.shape, 0)) return;
  const bool is_matrix = tensor.shape.size() == 2;
  const int64_t inputs = is_matrix ? tensor.shape[1] : element_count(tensor.shape);
  WeightRow row;
  for (const int64_t index : {int64_t{0}, is_matrix ? tensor.shape[0] - 1 : 0}) {
    tensor.read_row(index, row);
    if (std::ssize(row.to_floats()) != inputs) throw std::logic_error("a row has the wrong length");
  }
}

}  // namespace thinbit::fuzzing
