find_package(tomlplusplus 3.3 REQUIRED)
exactq_part(prover PUBLIC exactq_plan PRIVATE exactq_oracle tomlplusplus::tomlplusplus
  TEST_USES exactq_driver)
