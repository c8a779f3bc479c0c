# Tests of all that runs on several threads. They mean most in the tsan preset.
exactq_tests(threaded SOURCES threaded_test.cpp USES exactq_fuzz TBB::tbb)

if(EXACTQ_TESTS)
  # Outside the tsan preset this is never built, but clang-tidy finds its flags.
  add_executable(planted_race EXCLUDE_FROM_ALL planted_race.cpp)
  target_link_libraries(planted_race PRIVATE exactq_driver TBB::tbb)
  if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread")
    foreach(loop driver engine oracle)
      add_test(NAME planted_race_in_${loop} COMMAND planted_race ${loop})
      set_tests_properties(planted_race_in_${loop} PROPERTIES
        PASS_REGULAR_EXPRESSION "data race.*Location is global '[^']*planted_total")
    endforeach()
  endif()
endif()
