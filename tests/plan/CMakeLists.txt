gpuexp_test(plan point_test.cpp sweep_test.cpp USES plan)
