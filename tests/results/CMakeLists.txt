gpuexp_test(results file_test.cpp judge_test.cpp USES results)
