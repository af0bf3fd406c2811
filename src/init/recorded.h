// Writes experiments from the launches that a program was seen to make.
#pragma once

#include "init/variant_groups.h"
#include "init/writing.h"

namespace gpuexp::init {

// An output that no variant reads, and that held some of its answer before the launch.
struct HeadStart {
  std::size_t experiment = 0;
  std::size_t buffer = 0;
  const recording::Memory* memory = nullptr;
};

class RecordedProgram {
 public:
  // Throws InputError if a source cannot be read, or none defines a kernel.
  explicit RecordedProgram(Program program);

  const Program& program() const { return program_; }

  // Returns the kernels and variables that the recorder should watch.
  recording::Request request() const;

  struct Written {
    std::string text;  // the YAML, with a comment for each gap
    // For each variant of each experiment: the index of its launch, or nullopt if its output is
    // already known to differ.
    std::vector<std::vector<std::optional<std::size_t>>> experiments;
    Lines gaps;
    std::vector<HeadStart> head_starts;
  };
  // Saves the buffers in `data_folder`. `how` is a line for every experiment, if it is given.
  Written write(const recording::Recording& recording, const std::filesystem::path& data_folder,
                const std::string& how = {}) const;

 private:
  Program program_;
  std::vector<SourceFile> sources_;
};

// Returns a hash of the program's sources and own headers, apart from the bodies of their kernels.
std::string hash_of_host_code(const Program& program);

struct WrittenExperiment {
  Lines lines;
  std::vector<std::size_t> head_starts;  // the buffers that have one
};

// Also saves the data files that the lines refer to.
WrittenExperiment write_experiment(const VariantGroup& group, const Program& program,
                                   const recording::Recording& recording, RecordedData& data);

}  // namespace gpuexp::init
