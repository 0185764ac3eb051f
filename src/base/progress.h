// Progress on standard error: a bar on a terminal, and elsewhere a line every ten seconds.
// Work that ends quickly prints nothing.
#pragma once

#include <cstdint>
#include <mutex>
#include <string>

#include "base/stopwatch.h"

namespace thinbit {

// "269.1 MB", in powers of 1000.
std::string format_bytes(int64_t bytes);

class Progress {
 public:
  enum class Unit : uint8_t { steps, bytes };

  Progress(std::string label, int64_t total, Unit unit = Unit::steps);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  // Erases the bar.
  ~Progress();

  // Cheap, and safe from any thread.
  void update(int64_t done);

 private:
  std::string label_;
  int64_t total_;
  Unit unit_;
  bool terminal_;
  Stopwatch clock_;
  std::mutex mutex_;
  double last_shown_ = 0;
};

}  // namespace thinbit
