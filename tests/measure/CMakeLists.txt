gpuexp_test(measure conditions_test.cpp decision_test.cpp measure_test.cpp USES measure)
