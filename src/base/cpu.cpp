#include "base/cpu.h"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <fstream>
#include <set>
#include <string>
#include <thread>

namespace thinbit {
namespace {

int physical_cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
    return static_cast<int>(std::thread::hardware_concurrency());
  }
  std::set<std::string> cores;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, &allowed)) continue;
    std::string siblings = std::to_string(cpu);
    std::ifstream(
        fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu)) >>
        siblings;
    cores.insert(siblings);
  }
  return static_cast<int>(cores.size());
}

// No quota is spelled "max" in cgroup v2 and -1 in v1.
int quota_cores(const std::filesystem::path& folder) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return 0;
  return static_cast<int>(std::clamp<int64_t>((quota + period / 2) / period, 1, CPU_SETSIZE));
}

int tighter(int a, int b) { return a == 0 || b == 0 ? a + b : std::min(a, b); }

}  // namespace

int cgroup_core_limit(const std::filesystem::path& root, const std::filesystem::path& group) {
  std::filesystem::path folder = root;
  int limit = quota_cores(folder);
  for (const auto& part : group.relative_path()) {
    folder /= part;
    limit = tighter(limit, quota_cores(folder));
  }
  return limit;
}

int default_thread_count() {
  int threads = physical_cores();
  std::ifstream groups("/proc/self/cgroup");
  // Each line is "id:controllers:path". Cgroup v2 lists no controllers and has no folder for them.
  for (std::string id, controllers, group; std::getline(groups, id, ':') &&
                                           std::getline(groups, controllers, ':') &&
                                           std::getline(groups, group);) {
    threads = tighter(threads, cgroup_core_limit("/sys/fs/cgroup/" + controllers, group));
  }
  return std::max(threads, 1);
}

std::string cpu_name() {
  std::ifstream info("/proc/cpuinfo");
  std::string name;
  // A blank line ends the first core.
  for (std::string line; std::getline(info, line) && !line.empty();) {
    const size_t colon = line.find(": ");
    for (const char* key : {"cpu family", "model", "CPU implementer", "CPU part"}) {
      if (line.starts_with(key) && colon != std::string::npos) name += line.substr(colon + 1);
    }
  }
  return name.empty() ? "unknown" : name.substr(1, name.find_last_not_of(' '));
}

int64_t peak_resident_bytes() {
  // Unlike getrusage, this leaves out what the parent process held before exec.
  std::ifstream status("/proc/self/status");
  int64_t kilobytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kilobytes;
  }
  return kilobytes * 1024;
}

}  // namespace thinbit
