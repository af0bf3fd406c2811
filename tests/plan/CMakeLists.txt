gpuexp_test(plan order_test.cpp point_test.cpp recorded_test.cpp sweep_test.cpp USES plan)
