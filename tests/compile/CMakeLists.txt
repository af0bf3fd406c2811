gpuexp_test(compile compile_test.cpp USES compile)
