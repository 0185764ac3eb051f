# The kernel tests alone, cross-compiled for Arm64 and run under qemu-user. They take fmt as headers
# and GoogleTest as source, so the only Arm64 libraries needed are those of C and C++.

set(THINBIT_GOOGLETEST /usr/src/googletest/googletest CACHE PATH "GoogleTest's source")

add_library(thinbit_base STATIC src/base/pages.cpp)
target_include_directories(thinbit_base PUBLIC src)
target_compile_definitions(thinbit_base PUBLIC FMT_HEADER_ONLY)
thinbit_add_layers(tensor kernels)

add_library(gtest OBJECT ${THINBIT_GOOGLETEST}/src/gtest-all.cc
                         ${THINBIT_GOOGLETEST}/src/gtest_main.cc)
target_include_directories(gtest SYSTEM PUBLIC ${THINBIT_GOOGLETEST} ${THINBIT_GOOGLETEST}/include)
target_compile_options(gtest PRIVATE -O0)

file(GLOB sources CONFIGURE_DEPENDS tests/kernels/*.cpp)
add_executable(test_kernels ${sources} src/quantize/group_rounding.cpp
                            src/quantize/rounding.cpp)
target_include_directories(test_kernels PRIVATE tests)
target_link_libraries(test_kernels thinbit_kernels gtest)
thinbit_join_sources(test_kernels)
add_custom_target(unit_tests DEPENDS test_kernels)

# Each CPU runs what the ones before it could not. An instruction that it lacks ends the test, and
# so does a probe that finds nothing new.
function(thinbit_emulate cpu skipped)
  add_test(NAME kernels_on_${cpu}
           COMMAND qemu-aarch64 -L /usr/aarch64-linux-gnu -cpu ${cpu} $<TARGET_FILE:test_kernels>
                   --gtest_filter=-${skipped})
  set_tests_properties(kernels_on_${cpu} PROPERTIES FAIL_REGULAR_EXPRESSION "Running 0 tests")
endfunction()

enable_testing()
thinbit_emulate(cortex-a53 "")
thinbit_emulate(cortex-a76 */portable)
thinbit_emulate(max */portable:*/neon_dot)
