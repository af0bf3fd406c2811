gpuexp_test(support support_test.cpp USES core_types)
