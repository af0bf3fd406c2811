gpuexp_test(report evidence_test.cpp report_test.cpp tuning_test.cpp waste_test.cpp what_if_test.cpp USES report)
