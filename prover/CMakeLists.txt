exactq_part(prover PUBLIC exactq_plan PRIVATE exactq_oracle TEST_USES exactq_driver)
