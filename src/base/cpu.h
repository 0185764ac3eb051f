// What this process may use of the machine.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace thinbit {

// One thread for each physical core in the affinity mask, within the cgroup's CPU quota.
int default_thread_count();

// The tightest CPU quota, in whole cores, from a cgroup's folder up to `root`; 0 if there is none.
int cgroup_core_limit(const std::filesystem::path& root, const std::filesystem::path& group);

// Its model, as the system names and numbers it.
std::string cpu_name();

int64_t peak_resident_bytes();

}  // namespace thinbit
