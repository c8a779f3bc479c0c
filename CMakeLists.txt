cmake_minimum_required(VERSION 3.24)

# Unless told otherwise, build what is tested: optimized, and with its assertions.
set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build")
set(CMAKE_CXX_FLAGS_RELEASE -O2 CACHE STRING "The compiler's options for a release build")
# For a wheel, pip would take the compiler that built Python. Clang builds faster, and faster code.
if(SKBUILD AND NOT DEFINED ENV{CXX})
  find_program(CMAKE_CXX_COMPILER NAMES clang++-19 c++)
endif()
project(exactq VERSION 0.1.0 LANGUAGES CXX)

option(EXACTQ_TESTS "Build the tests" OFF)
option(EXACTQ_FUZZ_TARGETS "Build the libFuzzer targets in place of the command" OFF)
option(EXACTQ_BENCHMARKS "Offer the target kernel_benchmarks, which needs oneDNN 2" OFF)
set(EXACTQ_PYTHON ${PROJECT_SOURCE_DIR}/build/venv/bin/python CACHE FILEPATH
  "For the tests: a Python with the packages of requirements-dev.txt")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Error bounds count every rounding, so the compiler must not fuse operations by itself.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off -fPIC)
# With -fPIC, GCC would otherwise inline no function that another library might replace.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-fno-semantic-interposition>)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 sees an overlap in "literal" + std::string, where there is none.
  add_compile_options(-Wno-restrict)
endif()

find_package(fmt 9 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(GMP REQUIRED IMPORTED_TARGET gmpxx>=6.2)
find_package(TBB 2021 REQUIRED)
enable_testing()
if(EXACTQ_TESTS)
  find_package(GTest 1.12 REQUIRED)
endif()

include(cmake/precompiled.cmake)
include(cmake/parts.cmake)
set(parts graph oracle kernels rewriter engine prover driver fuzz)
if(NOT EXACTQ_FUZZ_TARGETS)
  list(APPEND parts reports api properties corpus cli emulated threaded bench)
endif()
# Python can load no module that is sanitized, or built for another CPU.
if(SKBUILD OR (EXACTQ_TESTS AND NOT CMAKE_CROSSCOMPILING AND NOT CMAKE_CXX_FLAGS MATCHES -fsanitize))
  list(APPEND parts python)
endif()
foreach(part ${parts})
  add_subdirectory(${part})
endforeach()

if(NOT EXACTQ_FUZZ_TARGETS AND NOT SKBUILD)
  include(cmake/install.cmake)
endif()
