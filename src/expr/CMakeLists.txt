gpuexp_library(expr compile.cpp expression.cpp names.cpp parse.cpp program.cpp scope.cpp tokens.cpp
               USES support values)
