# Each folder of src/ is one static library, and may include only the layers listed before it.

function(thinbit_add_layers)
  foreach(layer IN LISTS ARGN)
    if(EXISTS ${PROJECT_SOURCE_DIR}/src/${layer}/CMakeLists.txt)
      add_subdirectory(src/${layer})
    endif()
  endforeach()
endfunction()

# Makes the current folder the library thinbit_<layer>, linked with the remaining arguments.
function(thinbit_layer layer)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(thinbit_${layer} STATIC ${sources})
  target_include_directories(thinbit_${layer} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(thinbit_${layer} PUBLIC ${ARGN})
  set_property(GLOBAL APPEND PROPERTY THINBIT_LAYERS thinbit_${layer})
  if(NOT layer STREQUAL kernels)  # Its files differ in instruction set.
    thinbit_join_sources(thinbit_${layer})
  endif()
endfunction()

# Compiles each folder's files as one, so their private names must differ. One by one, they would
# spend most of their time on the same templates.
function(thinbit_join_sources target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${THINBIT_JOIN} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
