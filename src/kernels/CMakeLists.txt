thinbit_layer(kernels thinbit_tensor)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # The kernels unroll by themselves. GCC would work out each short loop's last addresses again
  # after it, and spill in the tile for pairs.
  target_compile_options(thinbit_kernels PRIVATE $<$<CONFIG:Release>:-O2> -fno-tree-scev-cprop
                                                 -fira-region=one)
endif()

# Compiles isa/<name>.cpp with the remaining arguments, and only for a processor that matches.
function(thinbit_isa name processor)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES ${processor})
    set_source_files_properties(isa/${name}.cpp PROPERTIES COMPILE_OPTIONS "${ARGN}")
  else()
    set_source_files_properties(isa/${name}.cpp PROPERTIES HEADER_FILE_ONLY ON)
  endif()
endfunction()

set(avx2 -mavx2 -mfma -mf16c -mprfchw)
set(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni)
thinbit_isa(avx2 x86_64 ${avx2})
thinbit_isa(avx2_vnni x86_64 ${avx2} -mavxvnni)
thinbit_isa(avx512 x86_64 ${avx512})
thinbit_isa(avx512_bf16 x86_64 ${avx512} -mavx512bf16)
thinbit_isa(avx512_zen x86_64 ${avx512} -mavx512bf16)
thinbit_isa(neon aarch64 -march=armv8.2-a+dotprod)
thinbit_isa(neon_i8mm aarch64 -march=armv8.2-a+dotprod+i8mm)
