gpuexp_test(compile bind_test.cpp compile_test.cpp cures_test.cpp reading_test.cpp USES compile)
