find_package(Boost 1.74 REQUIRED CONFIG)
find_package(nlohmann_json 3.11 REQUIRED)
exactq_part(fuzz PUBLIC exactq_driver PRIVATE Boost::headers nlohmann_json::nlohmann_json TBB::tbb
  EXCLUDE "^(targets|planted|verdicts)/")

# These files are small beside the headers that they share, so each folder compiles as one unit.
set_target_properties(exactq_fuzz PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
foreach(folder . generators reductions)
  file(GLOB sources ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "_test\\.cpp$")
  string(MAKE_C_IDENTIFIER ${folder} group)
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
endforeach()
# Nothing there is hot, and the JSON library is slow to optimize.
set_source_files_properties(records.cpp PROPERTIES COMPILE_OPTIONS -O0
  SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)

if(EXACTQ_TESTS OR EXACTQ_FUZZ_TARGETS)
  add_subdirectory(verdicts)
endif()
add_subdirectory(targets)
if(EXACTQ_TESTS)
  add_subdirectory(planted)
endif()
