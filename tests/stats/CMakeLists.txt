gpuexp_test(stats stats_test.cpp USES stats)
