// What `gpuexp init` and the recorder in a user's program tell each other, through a folder:
//
//   request     which kernels and variables the sources have
//   N.launch    a launch, as soon as it has ended, so that a crash loses none
//   N.counts    how often each kernel was launched, when the program ends
//   any other   the contents of some memory, named by their checksum
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "core_types/experiment_types.h"

namespace gpuexp::recording {

inline constexpr auto folder_variable = "GPUEXP_RECORDING";

// The recorder starts a line of the program's output with this if it cannot work.
inline constexpr std::string_view refusal = "nothing can be recorded: ";

inline constexpr int max_launches = 256;
inline constexpr int max_of_one_kernel = 8;
inline constexpr std::int64_t max_bytes = std::int64_t{4} << 30;

// The recorder follows the pointers in a launch's first allocations, if those are small.
inline constexpr std::size_t max_followed = 64;
inline constexpr std::int64_t max_table_bytes = 2048;

struct Request {
  std::vector<std::string> kernels;    // by their bare names; others are only counted
  std::vector<std::string> variables;  // __constant__ and __device__, by their symbols
};

// One allocation, or a variable.
struct Memory {
  std::uint64_t address = 0;
  std::int64_t size_bytes = 0;
  std::string before, after;  // the files with its contents around the launch
  bool holds_addresses = false;
};

struct Launched {
  std::string symbol;
  Launch launch;
  std::vector<std::string> arguments;  // the bytes of each argument
  std::vector<Memory> buffers;         // the allocations that the arguments lead to
  std::map<std::string, Memory> variables;
  std::string gap;  // why the launch is not recorded in full, or empty
  bool failed = false;
  std::string unrepeatable;  // how its output differed when `init` replayed it, or empty
};

using Counts = std::map<std::string, std::int64_t>;  // by symbol

struct Recording {
  std::filesystem::path folder;
  std::vector<Launched> launches;
  Counts counts;  // empty if the program did not come to its end
  // `init` gives some outputs other contents to start with than they had in the program.
  std::map<const Memory*, std::string> starts;
};

// These functions throw MachineError.
void save(const std::filesystem::path& folder, const Request& request);
void save(const std::filesystem::path& folder, const Launched& launched);
void save(const std::filesystem::path& folder, const Counts& counts);
Request read_request(const std::filesystem::path& folder);
Recording read(const std::filesystem::path& folder);

}  // namespace gpuexp::recording
