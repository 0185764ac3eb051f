cmake_minimum_required(VERSION 4.4)
project(thinbit VERSION 0.1.0 LANGUAGES CXX)

option(THINBIT_TESTS "Build the tests and the benchmarks of kernels" OFF)
option(THINBIT_EMULATED_KERNELS "Build only the kernel tests, to run under qemu-aarch64" OFF)
option(THINBIT_JOIN "Compile each folder as one file: faster for all, slower for one change" ON)
set(THINBIT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
if((CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16) OR
   (CMAKE_CXX_COMPILER_ID STREQUAL Clang AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 22))
  message(FATAL_ERROR "thinbit needs GCC 16 or clang 22, and ${CMAKE_CXX_COMPILER} is "
                      "version ${CMAKE_CXX_COMPILER_VERSION}")
endif()
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Contraction is off so that a sum rounds alike in every tile shape; kernels ask for FMA by name.
add_compile_options(-Wall -Wextra -Wshadow -ffp-contract=off -fno-math-errno)
# It mistakes any function that takes a temporary and returns a reference.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-dangling-reference>)
# clang would take the system's own C++ library, which may be older than that of g++.
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang AND NOT CMAKE_CROSSCOMPILING)
  execute_process(COMMAND g++ -print-libgcc-file-name OUTPUT_VARIABLE libgcc
                  COMMAND_ERROR_IS_FATAL ANY)
  cmake_path(GET libgcc PARENT_PATH gcc_folder)
  add_compile_options(--gcc-install-dir=${gcc_folder})
  add_link_options(--gcc-install-dir=${gcc_folder})
endif()
if(THINBIT_SANITIZE)
  add_compile_options(-fsanitize=${THINBIT_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${THINBIT_SANITIZE})
endif()

include(cmake/Layers.cmake)
if(THINBIT_EMULATED_KERNELS)
  include(cmake/EmulatedKernels.cmake)
  return()
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)

thinbit_add_layers(base tensor kernels ir ops passes runtime formats frontends text generate
                   quantize hub engine cli)

if(THINBIT_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench/kernels)
endif()
