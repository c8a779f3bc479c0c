add_subdirectory(plan)
exactq_part(rewriter PUBLIC exactq_plan TEST_USES exactq_driver EXCLUDE "^(plan|export)/")
