gpuexp_library(results file.cpp findings.cpp judge.cpp lines.cpp outcome.cpp writer.cpp
               USES stats values PRIVATE nlohmann_json::nlohmann_json)
