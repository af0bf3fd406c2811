# yaml-cpp 0.8 renamed its target.
if(TARGET yaml-cpp::yaml-cpp)
  set(yaml yaml-cpp::yaml-cpp)
else()
  set(yaml yaml-cpp)
endif()
gpuexp_library(config fields.cpp flags.cpp function.cpp load.cpp params.cpp read_experiment.cpp
               reader.cpp slips.cpp variants.cpp words.cpp yaml.cpp
               USES expr PRIVATE Boost::headers ${yaml})
