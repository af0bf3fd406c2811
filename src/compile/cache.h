#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "compile/unit.h"

namespace gpuexp::compile {

// Built modules, kept between runs. Every file is written whole, and a module is named by its
// contents, so that runs can share the folder; what does not match its hash is built again.
class ModuleCache {
 public:
  explicit ModuleCache(std::filesystem::path folder);

  // From the cache if no file that the compiler read has changed. A failure is kept only if it
  // exceeds the device. Several threads may call this. Throws InputError if the source overrides a
  // define.
  backend::Module get(const Unit& unit);

  // A module of several units serves each of them in later runs, whatever else those want.
  void note_part(const Unit& part, const Unit& whole) const;
  std::optional<std::filesystem::path> whole_of(const Unit& part) const;
  std::optional<backend::Module> find(const Unit& unit, const std::filesystem::path& entry);

 private:
  std::filesystem::path entry_of(const Unit& unit) const;
  backend::Module build(const Unit& unit, const std::filesystem::path& entry);
  std::string identity_of(const Unit& unit, const std::vector<std::string>& inputs);
  void forget_the_unused() const;

  std::filesystem::path folder_;
  std::filesystem::file_time_type opened_;
  std::once_flag pruned_;
  std::mutex mutex_;
  std::map<std::string, std::string> file_hashes_;
};

}  // namespace gpuexp::compile
