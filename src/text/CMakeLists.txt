pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET libpcre2-8>=10.40)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
thinbit_layer(text thinbit_formats PkgConfig::pcre2 PkgConfig::utf8proc)
# GCC takes a joined source for a header, which must not use private types.
target_compile_options(thinbit_text PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
