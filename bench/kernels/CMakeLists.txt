foreach(name lookup reduction)
  add_executable(bench_${name} ${name}.cpp)
  target_link_libraries(bench_${name} thinbit_engine)
endforeach()
