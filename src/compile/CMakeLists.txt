file(GLOB sources CONFIGURE_DEPENDS *.cpp)
gpuexp_library(compile ${sources} USES plan PRIVATE nlohmann_json::nlohmann_json Threads::Threads)
