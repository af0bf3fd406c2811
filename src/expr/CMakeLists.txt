gpuexp_library(expr program.cpp USES support values)
