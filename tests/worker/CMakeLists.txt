gpuexp_test(worker supervisor_test.cpp USES worker)
