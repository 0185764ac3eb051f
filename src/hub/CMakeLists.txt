find_package(CURL 7.85 REQUIRED)
find_package(OpenSSL REQUIRED)
thinbit_layer(hub thinbit_formats)
target_link_libraries(thinbit_hub PRIVATE CURL::libcurl OpenSSL::Crypto)
