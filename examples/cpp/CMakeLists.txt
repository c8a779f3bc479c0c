# A project of its own, which uses the installed package:
#   cmake -S examples/cpp -B /tmp/example -DCMAKE_PREFIX_PATH=PREFIX && cmake --build /tmp/example
cmake_minimum_required(VERSION 3.24)
project(exactq_example LANGUAGES CXX)

find_package(exactq 0.1 REQUIRED)

add_executable(tour tour.cpp)
target_link_libraries(tour PRIVATE exactq::exactq)

find_package(GTest REQUIRED)
add_executable(kernel_test kernel_test.cpp)
target_link_libraries(kernel_test PRIVATE exactq::exactq GTest::gmock_main)

# libFuzzer comes with Clang.
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  add_executable(fuzz_relu_folding fuzz_relu_folding.cpp)
  target_compile_options(fuzz_relu_folding PRIVATE -fsanitize=fuzzer)
  target_link_libraries(fuzz_relu_folding PRIVATE exactq::exactq -fsanitize=fuzzer)
endif()
