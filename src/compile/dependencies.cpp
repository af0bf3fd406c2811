#include "compile/dependencies.h"

#include "support/hash.h"
#include "support/text.h"

namespace gpuexp::compile {
namespace {

// The paths' own names count, since two lists of missing paths have one fingerprint.
std::string key_of(const std::vector<std::string>& relative, const fs::path& folder,
                   Fingerprints& fingerprints) {
  std::vector<std::string> paths;
  const fs::path base = fs::weakly_canonical(folder);
  paths.reserve(relative.size());
  for (const std::string& path : relative) paths.push_back(base / path);
  return hash_of(fingerprints.of(paths) + join(relative, "\n")).substr(0, 15);
}

}  // namespace

std::string add_dependencies(const std::vector<std::string>& paths, const fs::path& folder,
                             Fingerprints& fingerprints, results::Dependencies& dependencies) {
  if (paths.empty()) return {};
  const std::vector<std::string> relative = collect(paths, [&](const std::string& path) {
    const bool is_inside = path.starts_with((folder / "").native());
    return fs::path(path)
        .lexically_relative(is_inside ? folder : fs::weakly_canonical(folder))
        .string();
  });
  const std::string key = key_of(relative, folder, fingerprints);
  if (fingerprints.saved_during_run(paths))
    return dependencies.try_emplace(unknown_dependencies).first->first;
  return dependencies.try_emplace(key, relative).first->first;
}

std::size_t remove_changed(results::Dependencies& dependencies, const fs::path& folder,
                           Fingerprints& fingerprints) {
  return std::erase_if(dependencies, [&](const auto& entry) {
    return key_of(entry.second, folder, fingerprints) != entry.first;
  });
}

}  // namespace gpuexp::compile
