gpuexp_test(support device_code_test.cpp support_test.cpp USES core_types)
