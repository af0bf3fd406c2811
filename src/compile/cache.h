#pragma once

#include <mutex>
#include <optional>

#include "compile/fingerprint.h"
#include "compile/unit.h"

namespace gpuexp::compile {

// Keeps built modules between runs. Every file is written whole, and a module is named by its
// contents, so that runs can share the folder. A file that does not match its hash is built again.
class ModuleCache {
 public:
  ModuleCache(fs::path folder, Fingerprints& fingerprints)
      : folder_(std::move(folder)), fingerprints_(fingerprints) {}

  // Takes the module from the cache if its inputs have the same fingerprint, and otherwise builds
  // it. A failed build is kept only if it exceeds the device. Several threads may call this. Throws
  // InputError if the source overrides a define, and MachineError if the machine fails the build.
  backend::Module get(const Unit& unit);

  // A module that was built for a batch of units serves each of them in later runs, whatever other
  // units those runs want. `batch_of` gives the entry of that module, for `find`.
  void note_batch(const Unit& part, const Unit& batch) const;
  std::optional<fs::path> batch_of(const Unit& part) const;
  std::optional<backend::Module> find(const fs::path& entry);

 private:
  fs::path entry_of(const Unit& unit) const;
  backend::Module build(const Unit& unit, const fs::path& entry);
  void remove_unused_files() const;

  fs::path folder_;
  Fingerprints& fingerprints_;
  std::once_flag pruned_;
};

}  // namespace gpuexp::compile
