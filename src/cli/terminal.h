// Reads a user's messages with libedit, and catches Ctrl-C while it exists. One at a time.
#pragma once

#include <histedit.h>

#include <atomic>
#include <memory>
#include <optional>
#include <string>

namespace thinbit {

class Terminal {
 public:
  Terminal();
  ~Terminal();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;

  // A line, with those that a final backslash or a paste joins to it. Empty after Ctrl-C, and
  // nullopt at the end of the input.
  std::optional<std::string> read_message();

  // Whether Ctrl-C came since the last message.
  static const std::atomic<bool>& interrupted();

 private:
  std::unique_ptr<History, void (*)(History*)> history_;
  std::unique_ptr<EditLine, void (*)(EditLine*)> editor_;
};

}  // namespace thinbit
