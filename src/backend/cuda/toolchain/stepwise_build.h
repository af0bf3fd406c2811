// nvcc has no hook between making PTX and running ptxas. So gpuexp asks nvcc for its steps with
// --dryrun, and runs the steps itself.
#pragma once

#include <future>
#include <mutex>

#include "backend/module.h"
#include "support/process.h"

namespace gpuexp::backend::cuda {

// Several threads may use it at once.
class StepwiseBuilder {
 public:
  // Runs the nvcc command, and applies the pass to all device code before ptxas reads it.
  Finished build(Command nvcc, const PtxPass& pass);

 private:
  struct Compiled {
    Finished done;
    std::map<fs::path, std::string> files;  // by their names
  };

  Finished compile_once(const Command& step);

  std::mutex mutex_;
  std::map<std::string, std::shared_future<Compiled>> compiled_;
};

// Runs only those steps of a library's build that make device code, from sources whose host code
// is taken out, and puts that code into the objects of an earlier build. The folder must have those
// objects, and their cubins and module ids. It fails unless the same kernels and variables result.
Finished rebuild_device_code(const Command& nvcc);

// Adds the sites and probe settings in the folder to `facts`, if the build was instrumented.
void read_sites(const fs::path& folder, const Location& home, ModuleFacts& facts);

}  // namespace gpuexp::backend::cuda
