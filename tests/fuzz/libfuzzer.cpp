// libFuzzer's way to the targets. It ignores arguments that start with two dashes.
//
//   fuzz                                    lists the targets
//   fuzz --TARGET CORPUS [-FLAG=VALUE...]   adds the seeds to the folder, and fuzzes
//   fuzz --TARGET FILE                      runs one input again
#include <iostream>

#include "fuzz/targets.h"

namespace {

const thinbit::fuzzing::FuzzTarget* target = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const std::vector<std::string> arguments(*argv + 1, *argv + *argc);
  for (const auto& [name, each] : thinbit::fuzzing::targets()) {
    if (arguments.empty()) std::cout << name << '\n';
    if (arguments.size() > 1 && arguments[0] == "--" + name) target = &each;
  }
  if (target == nullptr) std::exit(arguments.empty() ? 0 : 2);
  if (!std::filesystem::is_directory(arguments[1])) return 0;
  int count = 0;
  for (const std::string& seed : target->seeds()) {
    std::ofstream(fmt::format("{}/seed-{}", arguments[1], ++count), std::ios::binary) << seed;
  }
  return 0;
}

extern "C" size_t LLVMFuzzerMutate(char* data, size_t size, size_t max_size);

// Most changes of bytes only break the syntax of JSON, and so never reach what checks its values.
extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t max_size, unsigned seed) {
  if (seed % 3 != 0) return LLVMFuzzerMutate(data, size, max_size);
  return thinbit::fuzzing::with_number_changed({data, size}, seed).copy(data, max_size);
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  try {
    target->read({data, size});
  } catch (const thinbit::Error&) {
    // Refusing bad input is right.
  }
  return 0;
}
