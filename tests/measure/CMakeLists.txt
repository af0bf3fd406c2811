gpuexp_test(measure decision_test.cpp measure_test.cpp USES measure)
