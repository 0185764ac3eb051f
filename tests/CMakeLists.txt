find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

# RapidCheck uses std::aligned_storage.
add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)

add_custom_target(unit_tests)

# tests/<layer>/*.cpp is the program test_<layer>.
file(GLOB folders LIST_DIRECTORIES true RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *)
foreach(layer IN LISTS folders)
  if(TARGET thinbit_${layer})
    file(GLOB sources CONFIGURE_DEPENDS ${layer}/*.cpp)
    add_executable(test_${layer} ${sources})
    target_include_directories(test_${layer} PRIVATE .)
    target_link_libraries(test_${layer} thinbit_${layer} GTest::gmock GTest::gtest_main rapidcheck)
    # Optimizing a test takes longer than running it, unless it computes references for kernels.
    if(NOT layer STREQUAL kernels)
      target_compile_options(test_${layer} PRIVATE -O0)
    endif()
    thinbit_join_sources(test_${layer})
    add_test(NAME ${layer} COMMAND test_${layer})
    add_dependencies(unit_tests test_${layer})
    set_tests_properties(${layer} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1")
  endif()
endforeach()

target_link_libraries(test_kernels thinbit_quantize)
if(THINBIT_SANITIZE)
  target_compile_definitions(test_engine PRIVATE THINBIT_SANITIZED)
endif()

add_executable(copy_as_floats tools/copy_as_floats.cpp)
target_link_libraries(copy_as_floats thinbit_frontends)

add_subdirectory(fuzz)
foreach(target IN ITEMS test_formats test_frontends fuzz_targets)  # For support/images.h.
  target_include_directories(${target} SYSTEM PRIVATE ${stb_folder})
endforeach()
