gpuexp_test(support support_test.cpp USES support values)
