gpuexp_test(code code_test.cpp USES compile)
