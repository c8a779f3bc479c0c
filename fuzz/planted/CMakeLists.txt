file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(planted_faults ${sources})
target_link_libraries(planted_faults PRIVATE exactq_fuzz)
add_test(NAME planted_faults COMMAND planted_faults)
