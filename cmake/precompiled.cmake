# Most source files are small beside the headers that they share, so those are compiled once: for
# the libraries as library_headers, and with GoogleTest as test_headers.
function(exactq_precompile name)
  file(CONFIGURE OUTPUT empty.cpp CONTENT "")
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/empty.cpp)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE fmt::fmt PkgConfig::GMP)
  target_precompile_headers(${name} PRIVATE <algorithm> <cmath> <filesystem> <functional> <map>
    <numeric> <optional> <random> <set> <fmt/format.h> <graph/model.hpp> <graph/region.hpp> ${ARGN})
endfunction()

exactq_precompile(library_headers)

if(EXACTQ_TESTS)
  exactq_precompile(test_headers <gtest/gtest.h>)
  target_link_libraries(test_headers PRIVATE GTest::gtest)
  target_compile_options(test_headers PRIVATE -O0)
endif()

# A precompiled header suits only the options that it was compiled with. GCC also compares macros.
function(exactq_reuse_headers target headers)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    target_precompile_headers(${target} REUSE_FROM ${headers})
  endif()
endfunction()
