file(GLOB sources CONFIGURE_DEPENDS *target*.cpp)
add_library(fuzz_targets STATIC ${sources})
target_include_directories(fuzz_targets PUBLIC ..)
target_link_libraries(fuzz_targets PUBLIC thinbit_engine)
target_compile_options(fuzz_targets PRIVATE -O0)

add_executable(test_fuzz seeds_test.cpp)
target_link_libraries(test_fuzz fuzz_targets GTest::gtest_main)
add_test(NAME fuzz COMMAND test_fuzz)

# Only the preset `fuzz` can link it, but the others still compile and lint it.
if(THINBIT_SANITIZE MATCHES fuzzer)
  add_executable(fuzz libfuzzer.cpp)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
else()
  add_library(fuzz OBJECT libfuzzer.cpp)
endif()
target_link_libraries(fuzz fuzz_targets)
