#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "compile/module.h"
#include "compile/toolchain.h"
#include "compile/unit.h"

namespace gpuexp::compile {

// Built modules, kept between runs. Every file is written whole, and a module is named by its
// contents, so that runs can share the folder; what does not match its hash is built again.
class ModuleCache {
 public:
  explicit ModuleCache(std::filesystem::path folder);

  // From the cache if no file that the compiler read has changed. Failures are not kept.
  // Several threads may call this. Throws InputError if the source overrides a define.
  Module get(const Unit& unit, const Toolchain& toolchain);

 private:
  std::optional<Module> find(const Unit& unit, const Toolchain& toolchain,
                             const std::filesystem::path& entry);
  Module build(const Unit& unit, const Toolchain& toolchain, const std::filesystem::path& entry);
  std::string identity_of(const plan::Source& source, const std::vector<std::string>& inputs,
                          const Toolchain& toolchain);
  void forget_the_unused() const;

  std::filesystem::path folder_;
  std::filesystem::file_time_type opened_;
  std::once_flag pruned_;
  std::mutex mutex_;
  std::map<std::string, std::string> file_hashes_;
};

// Where the PTX of a cached cubin is.
std::filesystem::path ptx_beside(const std::filesystem::path& cubin);

}  // namespace gpuexp::compile
