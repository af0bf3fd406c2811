gpuexp_test(config config_test.cpp USES config)
