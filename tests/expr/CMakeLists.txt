gpuexp_test(expr expr_test.cpp USES expr)
