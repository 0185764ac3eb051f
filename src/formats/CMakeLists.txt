pkg_check_modules(libxxhash REQUIRED IMPORTED_TARGET libxxhash)
thinbit_layer(formats thinbit_tensor PkgConfig::libxxhash)

include(CheckCXXSymbolExists)
set(CMAKE_REQUIRED_LIBRARIES PkgConfig::libxxhash)
check_cxx_symbol_exists(XXH3_64bits_dispatch xxh_x86dispatch.h THINBIT_XXH_DISPATCH)
if(THINBIT_XXH_DISPATCH)
  target_compile_definitions(thinbit_formats PRIVATE THINBIT_XXH_DISPATCH)
endif()
