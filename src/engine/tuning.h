// The method for each shape of product on this CPU: what `thinbit tune` found, or else a default.
// docs/tuning.md describes the file.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "ops/product.h"

namespace thinbit {

// Stands for every shape of a format that has no entry of its own.
inline constexpr int64_t any_size = 0;

class Tuning {
 public:
  // Reads the file. One that is damaged or from another CPU is ignored with a note.
  Tuning(const Kernels& kernels, int threads);

  Method default_for(const ProductShape& shape) const;
  Method method_for(const ProductShape& shape) const;

  // The nearest tiles that the format and the kernels allow, or none.
  PlaneTiles fitted_tiles(const WeightFormat& format, int64_t channels, int64_t indexes) const;

  // Shapes with one name share an entry.
  std::string name_of(const ProductShape& shape) const;
  void set(const ProductShape& shape, const Method& method) { methods_[name_of(shape)] = method; }
  void save() const;
  std::filesystem::path path() const;

 private:
  void load();

  const Kernels& kernels_;
  int threads_;
  std::map<std::string, Method> methods_;
};

}  // namespace thinbit
