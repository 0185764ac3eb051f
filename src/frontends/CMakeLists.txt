pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET libpcre2-8>=10.40)
thinbit_layer(frontends thinbit_ops thinbit_formats PkgConfig::pcre2)
