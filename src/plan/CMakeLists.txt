gpuexp_library(plan calls.cpp contents.cpp context.cpp data_file.cpp outline.cpp plan.cpp point.cpp
               print.cpp range.cpp resolve.cpp selection.cpp sweep.cpp
               USES config)
