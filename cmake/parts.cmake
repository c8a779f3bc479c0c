# exactq_part(NAME [PUBLIC libs...] [PRIVATE libs...] [TEST_USES libs...] [EXCLUDE regex]
#             [OWN_OPTIONS])
#
# Makes the library exactq_NAME of the sources below the current folder, and the test program
# NAME_tests of its *_test.cpp files. EXCLUDE is matched against paths relative to the folder.
# OWN_OPTIONS says that the part sets compiler options, and so shares no precompiled header.
function(exactq_part name)
  cmake_parse_arguments(PARSE_ARGV 1 part "OWN_OPTIONS" "EXCLUDE" "PUBLIC;PRIVATE;TEST_USES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  if(part_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX "${part_EXCLUDE}")
  endif()
  set(tests ${sources})
  list(FILTER tests INCLUDE REGEX "_test\\.cpp$")
  list(FILTER sources EXCLUDE REGEX "_test\\.cpp$")

  add_library(exactq_${name} STATIC ${sources})
  target_include_directories(exactq_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(exactq_${name} PUBLIC ${part_PUBLIC} PRIVATE ${part_PRIVATE})
  if(NOT part_OWN_OPTIONS)
    exactq_reuse_headers(exactq_${name} library_headers)
  endif()
  if(tests)
    exactq_tests(${name} SOURCES ${tests} USES exactq_${name} ${part_PRIVATE} ${part_TEST_USES})
  endif()
endfunction()

# exactq_tests(NAME SOURCES files... USES libs...) makes the GoogleTest program NAME_tests.
function(exactq_tests name)
  if(NOT EXACTQ_TESTS)
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;USES")
  add_executable(${name}_tests ${test_SOURCES})
  target_link_libraries(${name}_tests PRIVATE ${test_USES} GTest::gtest_main)
  target_compile_definitions(${name}_tests PRIVATE EXACTQ_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  # Optimizing GoogleTest's macros takes longer than it saves.
  target_compile_options(${name}_tests PRIVATE -O0)
  exactq_reuse_headers(${name}_tests test_headers)
  add_test(NAME ${name} COMMAND ${name}_tests)
endfunction()

# exactq_python_tests(NAME) runs pytest on the *_test.py files below the current folder, with the
# path of the command in the environment variable EXACTQ.
function(exactq_python_tests name)
  if(NOT EXACTQ_TESTS)
    return()
  endif()
  add_test(NAME ${name}
    COMMAND ${EXACTQ_PYTHON} -m pytest -q -rs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "EXACTQ=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/exactq")
endfunction()
