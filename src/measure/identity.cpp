#include "measure/identity.h"

#include "plan/inputs.h"
#include "support/hash.h"
#include "support/interrupt.h"
#include "support/text.h"

namespace gpuexp::measure {

std::vector<std::string> identify(const plan::Plan& plan, const compile::Modules& modules,
                                  const std::vector<std::string>& metrics) {
  std::map<std::filesystem::path, std::string> file_hashes;
  std::vector<std::string> identities;
  identities.reserve(plan.size());
  for (std::size_t i = 0; i < plan.size(); ++i) {
    throw_if_interrupted();
    const plan::Point point = plan.point(i);
    std::vector<std::string> parts{fingerprint(point), plan.device().name, join(metrics, ",")};
    for (const compile::Steps& steps : compile::steps_to_compile(point, modules.device)) {
      for (const plan::Call& call : steps.calls)
        parts.push_back(modules.of(point, steps.calls, call).identity);
    }
    for (const auto& file : data_files(point)) {
      if (!file_hashes.contains(file)) file_hashes[file] = hash_of_file(file);
      parts.push_back(file_hashes[file]);
    }
    identities.push_back(hash_of(join(parts, "\n")));
  }
  return identities;
}

}  // namespace gpuexp::measure
