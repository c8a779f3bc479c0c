exactq_tests(corpus SOURCES corpus_test.cpp pairs_test.cpp USES exactq_driver)
