// Prints a table of table lookup against dot products, by instruction set, bits and rows.
//
//   bench_lookup THREADS [bitplane-vectors.json]
//
// With the file, it first checks that the packer gives the bytes that T-MAC's gives.
#include <iostream>

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "engine/product_timer.h"
#include "engine/tuning.h"

namespace thinbit {
namespace {

void check_packer(const std::string& path) {
  for (const Json& example : parse_json(read_file(path), path)) {
    const int bits = example.at("bits");
    const PlaneTiles tiles{example.at("bm").get<int>() / bits, example.at("kfactor"),
                           example.at("simd_n_in"), example.at("simd_n_out")};
    const std::string expected = example.at("packed");
    std::vector<std::byte> packed(expected.size() / 2);
    int64_t row = 0;
    for (const std::string digits : example.at("codes")) {
      std::vector<uint8_t> codes;
      for (const char digit : digits)
        codes.push_back(std::stoi(std::string(1, digit), nullptr, 16));
      const int64_t slot = row % tiles.channels;
      PlaneRow{tiles, bits, slot}.store(codes, &packed.at((row - slot) * codes.size() * bits / 8));
      ++row;
    }
    std::string found;
    for (const std::byte byte : packed) found += fmt::format("{:02x}", static_cast<int>(byte));
    require(found == expected, "the bytes for {} bits differ from those of {}", bits, path);
    fmt::print("{} bits: the same {} bytes\n", bits, packed.size());
  }
}

void print_table(int threads) {
  constexpr std::array<int64_t, 6> row_counts = {1, 2, 4, 16, 64, 256};
  fmt::print("| Instruction set | Bits |");
  for (const int64_t rows : row_counts) fmt::print(" {} |", rows);
  fmt::print("\n|---|---:|---:|---:|---:|---:|---:|---:|\n");
  for (const Kernels* kernels : available_kernels()) {
    Machine machine({threads, kernels->name});
    const Tuning tuning(*kernels, threads);
    ProductTimer timer(machine);
    for (const char* name : {"sign1 g128", "ternary g128", "int3 g128", "int4 g128"}) {
      const ProductShape shape{WeightFormat::named(name), 4096, 2560};
      const Method usual = tuning.default_for(shape);
      const Method lookup{tuning.fitted_tiles(shape.format, 512, max_group),
                          {.lookup_rows = INT32_MAX}};
      fmt::print("| {} | {} |", kernels->name, shape.format.traits().bits);
      for (const int64_t rows : row_counts) {
        // Each dot product reads the layout that the default has for so many rows.
        const bool looks_up = rows <= usual.schedule.lookup_rows;
        const auto seconds =
            timer.time(shape, rows, std::array{looks_up ? Method{} : usual, lookup});
        fmt::print(" {0}{1:.2f}{0} |", looks_up ? "**" : "", seconds.front() / seconds.back());
      }
      fmt::print("\n");
    }
  }
}

}  // namespace
}  // namespace thinbit

int main(int argc, char** argv) try {
  thinbit::require(argc == 2 || argc == 3, "usage: bench_lookup THREADS [bitplane-vectors.json]");
  if (argc == 3) thinbit::check_packer(argv[2]);
  thinbit::print_table(std::stoi(argv[1]));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
