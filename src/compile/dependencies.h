// The files that a result depends on beyond its identity, which are saved with it for `--resume`.
#pragma once

#include "compile/fingerprint.h"
#include "results/results.h"

namespace gpuexp::compile {

// This key matches no fingerprint, so a result saved with this key is measured again.
inline constexpr auto unknown_dependencies = "unknown";

// Adds the paths under their fingerprint, and gives that key, or "" if there are no paths. `folder`
// is that of the experiment's file.
std::string add_dependencies(const std::vector<std::string>& paths, const fs::path& folder,
                             Fingerprints& fingerprints, results::Dependencies& dependencies);

// Takes out the entries whose paths have another fingerprint by now, and gives how many they were.
std::size_t remove_changed(results::Dependencies& dependencies, const fs::path& folder,
                           Fingerprints& fingerprints);

}  // namespace gpuexp::compile
