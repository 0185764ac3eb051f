# Much of a file's compile time goes to the same few third-party headers, so targets share them
# precompiled. The lint compiles without them, which finds any missing #include.

# A compiler cache such as ccache gives up on files that use precompiled headers.
if(CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
endif()

# Makes a target for `target_precompile_headers(... REUSE_FROM name)`. The remaining arguments are
# headers beyond the common ones. Its users must have its optimization and instruction set flags.
function(thinbit_precompile name)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_link_libraries(${name} PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
  target_precompile_headers(${name} PRIVATE <algorithm> <chrono> <filesystem> <functional> <map>
                            <memory> <span> <thread> <unordered_map> <variant> <vector>
                            <fmt/core.h> <nlohmann/json.hpp> ${ARGN})
endfunction()
