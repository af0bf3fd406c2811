gpuexp_test(compile compile_test.cpp reading_test.cpp USES compile)
