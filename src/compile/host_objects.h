// An extension's build spends a minute in PyTorch's headers, which only its host code needs. So the
// host code's objects are kept, and serve for as long as only the bodies of kernels change.
#pragma once

#include "compile/fingerprint.h"
#include "compile/unit.h"

namespace gpuexp::compile {

struct Build {
  Finished done;
  std::vector<std::string> inputs;  // as `inputs_of_build` gives them
};

class HostObjects {
 public:
  // `options` is all besides the unit's files that decides what it compiles to.
  HostObjects(const Unit& unit, const std::string& options, const fs::path& cache,
              Fingerprints& fingerprints);

  // Builds the unit in the empty folder from kept objects. Returns nullopt if none fit.
  std::optional<Build> reuse(const fs::path& folder) const;

  // Keeps the objects of a full build, if reusing them gives the same machine code as it gave.
  void keep(const fs::path& folder, const Build& build) const;

  struct Kept;  // what the cache holds

 private:
  std::optional<Build> rebuild(const Kept& kept, const fs::path& folder) const;
  std::string host_code_of(const Kept& kept) const;

  const Unit& unit_;
  std::vector<std::string> sources_;
  fs::path file_;
  Fingerprints& fingerprints_;
};

}  // namespace gpuexp::compile
