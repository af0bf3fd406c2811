gpuexp_test(what_if study_test.cpp USES what_if)
