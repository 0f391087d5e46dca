sources = files('queries_test.cc')
