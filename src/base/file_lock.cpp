#include "base/file_lock.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

namespace thinbit {
namespace {

bool still_has_its_name(const File& file) {
  struct stat held{};
  struct stat named{};
  return fstat(file.descriptor(), &held) == 0 && lstat(file.path().c_str(), &named) == 0 &&
         held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

File open_locked(const std::filesystem::path& path, std::string_view activity) {
  while (true) {
    File file(path, O_RDWR | O_CREAT | O_NOFOLLOW);
    if (flock(file.descriptor(), LOCK_EX | LOCK_NB) != 0) {
      if (errno == EWOULDBLOCK && !activity.empty()) {
        std::fputs(fmt::format("Waiting for another process to {}\n", activity).c_str(), stderr);
        activity = {};
      }
      while (flock(file.descriptor(), LOCK_EX) != 0) {
        if (errno != EINTR) file.fail_to("lock");
      }
    }
    // The last holder removed or renamed its file, and a lock on that file excludes nobody.
    if (still_has_its_name(file)) return file;
  }
}

}  // namespace

FileLock::FileLock(const std::filesystem::path& path, std::string_view activity)
    : file_(open_locked(path, activity)) {}

FileLock::~FileLock() {
  if (still_has_its_name(file_)) unlink(file_.path().c_str());
}

}  // namespace thinbit
