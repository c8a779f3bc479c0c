exactq_python_tests(bench)
