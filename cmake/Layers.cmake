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
  if(TARGET layer_headers AND NOT layer STREQUAL kernels)  # Its files differ in instruction set.
    target_precompile_headers(thinbit_${layer} REUSE_FROM layer_headers)
  endif()
endfunction()
