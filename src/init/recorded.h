// Writes experiments from the launches that a program was seen to make.
#pragma once

#include "init/variant_groups.h"
#include "init/writing.h"

namespace gpuexp::init {

class RecordedProgram {
 public:
  // Throws InputError if a source cannot be read, or none defines a kernel.
  explicit RecordedProgram(Program program);

  // Returns the kernels and variables that the recorder should watch.
  recording::Request request() const;

  struct Written {
    std::string text;  // the YAML, with a comment for each gap
    std::size_t experiments = 0;
    Lines gaps;
  };
  // Saves the buffers in `data_folder`.
  Written write(const recording::Recording& recording,
                const std::filesystem::path& data_folder) const;

 private:
  Program program_;
  std::vector<SourceFile> sources_;
};

// Returns the experiment's lines, and saves the data files that they refer to.
Lines write_experiment(const VariantGroup& group, const Program& program,
                       const recording::Counts& counts, RecordedData& data);

}  // namespace gpuexp::init
