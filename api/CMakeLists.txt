exactq_part(api PUBLIC exactq_fuzz exactq_reports TEST_USES GTest::gmock EXCLUDE "^testing/")

# libexactq.so. A part whose headers are public goes in whole, and the others as far as needed.
add_library(exactq_library SHARED)
foreach(part api driver graph kernels prover reports)
  target_sources(exactq_library PRIVATE $<TARGET_OBJECTS:exactq_${part}>)
endforeach()
target_link_libraries(exactq_library PRIVATE exactq_api)
target_compile_features(exactq_library INTERFACE cxx_std_20)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(exactq_library PROPERTIES
  OUTPUT_NAME exactq
  EXPORT_NAME exactq
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LINK_DEPENDS ${exports})
target_link_options(exactq_library
  PRIVATE LINKER:--version-script=${exports} LINKER:-Bsymbolic-functions
  # A program's own static protobuf would otherwise take the place of the system's, for which this
  # library is built.
  INTERFACE LINKER:--exclude-libs=libprotobuf.a:libprotobufd.a:libprotobuf-lite.a:libprotobuf-lited.a)

# A sanitized library links only into sanitized programs, so nobody installs it.
if(EXACTQ_TESTS AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  exactq_python_tests(package)
  set_property(TEST package APPEND PROPERTY ENVIRONMENT
    EXACTQ_BUILD=${PROJECT_BINARY_DIR} CXX=${CMAKE_CXX_COMPILER} ONNX_SCHEMA=${ONNX_SCHEMA})
endif()
