gpuexp_library(stats summary.cpp verdict.cpp PRIVATE Boost::headers)
