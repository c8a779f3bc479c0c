exactq_part(fuzz PUBLIC exactq_driver PRIVATE TBB::tbb EXCLUDE "^(targets|planted)/")

# These files are small beside the headers that they share, so each folder compiles as one unit.
set_target_properties(exactq_fuzz PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
foreach(folder . generators reductions)
  file(GLOB sources ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "_test\\.cpp$")
  string(MAKE_C_IDENTIFIER ${folder} group)
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
endforeach()

add_subdirectory(targets)
if(EXACTQ_TESTS)
  add_subdirectory(planted)
endif()
