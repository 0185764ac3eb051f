pkg_check_modules(libxxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(inih REQUIRED IMPORTED_TARGET inih)
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET libzip)
thinbit_layer(formats thinbit_tensor PkgConfig::libxxhash PkgConfig::inih PkgConfig::libzip)

# Only the header: image.cpp compiles the three decoders that it uses.
find_path(stb_folder stb_image.h PATH_SUFFIXES stb REQUIRED)
target_include_directories(thinbit_formats SYSTEM PRIVATE ${stb_folder})
# For a PNG whose first data chunk is empty, stb copies no bytes to a null pointer.
set_source_files_properties(
  image.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_OPTIONS "-fno-delete-null-pointer-checks;-fno-sanitize=nonnull-attribute")

include(CheckCXXSymbolExists)
set(CMAKE_REQUIRED_LIBRARIES PkgConfig::libxxhash)
check_cxx_symbol_exists(XXH3_64bits_dispatch xxh_x86dispatch.h THINBIT_XXH_DISPATCH)
if(THINBIT_XXH_DISPATCH)
  target_compile_definitions(thinbit_formats PRIVATE THINBIT_XXH_DISPATCH)
endif()
