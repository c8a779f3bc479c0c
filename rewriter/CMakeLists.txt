add_subdirectory(plan)
add_subdirectory(export)
exactq_part(rewriter PUBLIC exactq_plan TEST_USES exactq_driver EXCLUDE "^(plan|export)/")
