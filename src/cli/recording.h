// Runs a user's program under the recorder, for `init` and for experiments that `init` recorded.
#pragma once

#include "init/recorded.h"
#include "plan/derived/recorded.h"
#include "support/process.h"

namespace gpuexp::cli {

struct ProgramRun {
  // Builds the program unless `executable` is given, and runs it with the arguments of `command`.
  // Throws InputError if it does not build, and MachineError without a GPU.
  ProgramRun(const init::RecordedProgram& program, fs::path executable, Command command);

  ScratchDirectory scratch;  // holds the recording's data
  Finished done;
  std::string ending;  // how the program ended, with the last lines that it printed
  recording::Recording recording;
};

// Each version of a program is recorded once. If `may_run` is false, none is.
std::shared_ptr<plan::ProgramRecorder> make_program_recorder(bool may_run);

}  // namespace gpuexp::cli
