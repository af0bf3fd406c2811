#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace gpuexp {

struct Command {
  std::vector<std::string> argv;         // the program and its arguments; no shell is involved
  std::filesystem::path directory;       // the working directory; empty means the current one
  std::vector<std::string> environment;  // NAME=VALUE adds a variable; NAME= unsets it
  double timeout_s = 0;                  // the command is killed after this time; 0 means never
};

struct Finished {
  bool ok = false;
  std::string output;  // stdout and stderr together; with a timeout, at most their last 64 MiB
  int status = 0;      // the status from `waitpid`
  bool timed_out = false;
};

// Runs the command and waits for it. Throws MachineError if it cannot start, or Interrupted.
Finished run_command(const Command& command);

// Returns the environment variable's value, or "" if it is not set.
std::string environment(const char* name);

// Looks for an executable in PATH, then in `also_in`.
std::optional<std::filesystem::path> find_program(
    const std::string& name, const std::vector<std::filesystem::path>& also_in = {});

}  // namespace gpuexp
