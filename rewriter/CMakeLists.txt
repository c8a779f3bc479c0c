add_subdirectory(plan)
exactq_part(rewriter PUBLIC exactq_plan EXCLUDE "^(plan|export)/")
