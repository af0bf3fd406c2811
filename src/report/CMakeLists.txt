gpuexp_library(report compare.cpp csv.cpp evidence.cpp notes.cpp numbers.cpp phrases.cpp
               point_table.cpp sweep.cpp sweep_table.cpp table.cpp terminal.cpp
               USES results)
