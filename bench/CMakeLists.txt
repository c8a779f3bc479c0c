exactq_python_tests(bench)

if(EXACTQ_BENCHMARKS)
  find_package(benchmark 1.7 REQUIRED)
  # oneDNN's own CMake package would ask for OpenCL.
  find_library(DNNL_LIBRARY dnnl REQUIRED)
  file(GLOB sources CONFIGURE_DEPENDS kernels/*.cpp)
  add_executable(kernel_benchmarks EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(kernel_benchmarks PRIVATE exactq_driver benchmark::benchmark ${DNNL_LIBRARY})
endif()
