# Only the tests reach the oracle and the prover, through the driver.
exactq_part(export PUBLIC exactq_plan TEST_USES exactq_driver exactq_fuzz)
exactq_python_tests(export_runtime)
