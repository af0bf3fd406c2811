gpuexp_test(measure measure_test.cpp USES measure)
