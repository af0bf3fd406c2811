#pragma once

#include <map>
#include <set>
#include <string>

#include "backend/module.h"
#include "support/process.h"

namespace gpuexp::backend {

// A toolchain finds these files in its working folder.
inline constexpr auto wrapper_file = "wrapper.cu";
inline constexpr auto open_logger_link = "open_logger.so";  // see compile/open_logger.cpp

// A toolchain makes these files there.
inline constexpr auto module_file = "module";    // a cubin or a shared library
inline constexpr auto inputs_file = "inputs.d";  // the files read, as `-MD` lists them
inline constexpr auto open_log_file = "opened";  // the paths tried, as the open logger lists them

// Returns the environment for a compiler that runs in that folder.
inline std::vector<std::string> compiler_environment() {
  return {"LC_ALL=C", "TMPDIR=.", std::string("GPUEXP_OPEN_LOG=") + open_log_file,
          "LD_PRELOAD=" + environment("LD_PRELOAD") + " ./" + open_logger_link};
}

// The folder also has a file of this name for each of the source's linked files.
inline std::string linked_file(const Source& source, std::size_t index) {
  return "linked-" + std::to_string(index) + source.linked[index].extension().string();
}

// The names that the wrapper has entries for. Entries are numbered from 0, the functions first.
struct Exports {
  std::set<std::string> functions;
  std::set<std::string> symbols;
  auto operator<=>(const Exports&) const = default;
};

// One kernel's code, as text that reads and compares well.
struct Disassembly {
  std::string read_from;  // "SASS" or "PTX"
  std::vector<std::string> lines;
  std::map<std::string, int> instructions;  // as CodeFacts has them
};

// One way to turn a wrapper into a module. Several threads may use it at once.
class Toolchain {
 public:
  virtual ~Toolchain() = default;

  // Returns the version for people to read, as in "nvcc 13.0.88".
  virtual std::string version() const = 0;

  // Returns everything besides the source that decides what `build` makes, for the cache's key.
  virtual std::string identity() const = 0;

  // Returns the C++ that the wrapper has after the user's file.
  virtual std::string epilogue() const { return {}; }

  // `source` gives the flags and include directories; its file and defines are in the wrapper. The
  // output is the compiler's.
  virtual Finished build(const Source& source, const fs::path& folder) const = 0;

  // Reads what `build` left in `folder`; `log` is its output. The cache keeps the module as `home`,
  // along with any file of that stem. A function that cannot be launched gets no entry.
  virtual Module read(const Exports& exports, const fs::path& folder, std::string_view log,
                      const fs::path& home) const = 0;

  // Disassembles the kernels of a cached module that have CodeFacts, by their symbols.
  virtual std::map<std::string, Disassembly> disassemble(const fs::path& /*home*/) const {
    return {};
  }
};

}  // namespace gpuexp::backend
