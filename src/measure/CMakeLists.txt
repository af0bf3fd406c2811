gpuexp_library(measure answers.cpp bench.cpp channel.cpp checker.cpp contents.cpp identity.cpp
               measure_point.cpp once.cpp rows.cpp sampler.cpp shows.cpp supervisor.cpp worker.cpp
               worker_process.cpp workspace.cpp USES device results)
