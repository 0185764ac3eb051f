// What is fuzzed. scripts/fuzz runs the targets under libFuzzer, and test_fuzz on their seeds.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "formats/weights.h"
#include "support/scratch.h"

namespace thinbit::fuzzing {

using Inputs = std::vector<std::string>;

// One way into a parser. It throws Error for bad input, and anything else is a finding.
struct Entrance {
  void (*read)(std::string_view input);
  Inputs (*seeds)();  // Each is read without an error.
};

// An input's first byte chooses the entrance.
struct FuzzTarget {
  void read(std::string_view input) const;
  Inputs seeds() const;

  std::vector<Entrance> entrances;
};

const std::map<std::string, FuzzTarget>& targets();

FuzzTarget gguf_target();
FuzzTarget image_target();
FuzzTarget npy_target();
FuzzTarget onnx_target();
FuzzTarget plan_target();
FuzzTarget safetensors_target();
FuzzTarget template_target();
FuzzTarget thinbit_target();
FuzzTarget tokenizer_target();

// An input may be several texts, so that each can change its length by itself.
std::string join_parts(const Inputs& parts);
// Removes the first part from `input`.
std::string_view take_part(std::string_view& input);

// Replaces one of the decimal numbers in a text with a small one, or one at the edge of a type.
std::string with_number_changed(std::string input, uint32_t seed);

// For the files that parsers read, and the cache of compiled models.
const Scratch& scratch();

// Reads the first and the last row.
void read_rows(const StoredTensor& tensor);

}  // namespace thinbit::fuzzing
