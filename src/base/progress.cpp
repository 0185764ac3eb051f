#include "base/progress.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <utility>

namespace thinbit {
namespace {

constexpr double seconds_between_bars = 0.1;
constexpr double seconds_between_lines = 10;
constexpr const char* erase_line = "\r\033[K";

int terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

// A line that wraps cannot be redrawn, so the bar gives way first, and then the text.
std::string bar_line(const std::string& label, double share, const std::string& figures) {
  const int columns = terminal_columns() - 1;
  const int width = std::min(columns - static_cast<int>(label.size() + figures.size()) - 4, 30);
  if (width < 5) return (label + " " + figures).substr(0, columns);
  const std::string filled(static_cast<size_t>(share * width), '=');
  return fmt::format("{} [{:<{}}] {}", label, filled, width, figures);
}

}  // namespace

std::string format_bytes(int64_t bytes) {
  if (bytes < 1000) return fmt::format("{} B", bytes);
  constexpr std::array units{"kB", "MB", "GB", "TB"};
  double amount = static_cast<double>(bytes) / 1000;
  size_t unit = 0;
  for (; amount >= 999.95 && unit + 1 < units.size(); ++unit) amount /= 1000;
  return fmt::format("{:.1f} {}", amount, units[unit]);
}

Progress::Progress(std::string label, int64_t total, Unit unit)
    : label_(std::move(label)), total_(total), unit_(unit), terminal_(isatty(STDERR_FILENO) != 0) {}

Progress::~Progress() {
  if (terminal_ && last_shown_ > 0) std::fputs(erase_line, stderr);
}

void Progress::update(int64_t done) {
  const std::lock_guard lock(mutex_);
  const double now = clock_.seconds();
  if (now - last_shown_ < (terminal_ ? seconds_between_bars : seconds_between_lines)) return;
  last_shown_ = now;

  const double share =
      total_ > 0 ? std::clamp(static_cast<double>(done) / static_cast<double>(total_), 0.0, 1.0)
                 : 1;
  std::string figures = fmt::format("{:3}%", static_cast<int>(share * 100));
  if (unit_ == Unit::bytes) figures += " of " + format_bytes(total_);
  const std::string line = terminal_ ? erase_line + bar_line(label_, share, figures)
                                     : fmt::format("{} {}\n", label_, figures);
  std::fputs(line.c_str(), stderr);
}

}  // namespace thinbit
