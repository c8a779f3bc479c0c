file(GLOB sources CONFIGURE_DEPENDS *.cpp)
if(NOT EXACTQ_FUZZ_TARGETS)
  # Never built, but it puts these files into compile_commands.json for clang-tidy.
  add_library(fuzz_target_sources OBJECT EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(fuzz_target_sources PRIVATE exactq_fuzz)
  return()
endif()

set(engine -fsanitize=fuzzer)
if(DEFINED ENV{LIB_FUZZING_ENGINE})
  separate_arguments(engine UNIX_COMMAND $ENV{LIB_FUZZING_ENGINE})
endif()

add_library(fuzz_target OBJECT target.cpp)
target_link_libraries(fuzz_target PUBLIC exactq_verdicts)
list(FILTER sources EXCLUDE REGEX "/target\\.cpp$")

foreach(source ${sources})
  cmake_path(GET source STEM name)
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} PRIVATE fuzz_target ${engine})
  exactq_reuse_headers(fuzz_${name} library_headers)

  # All but the readers take their bytes as choices, and share their seeds.
  set(seeds ${CMAKE_CURRENT_SOURCE_DIR}/seeds/${name})
  if(NOT EXISTS ${seeds})
    set(seeds ${CMAKE_CURRENT_SOURCE_DIR}/seeds/choices)
  endif()
  add_test(NAME fuzz_${name}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run $<TARGET_FILE:fuzz_${name}> ${seeds}
    WORKING_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()
