gpuexp_library(values element_type.cpp words.cpp USES support)
