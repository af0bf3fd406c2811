#include "measure/identity.h"

#include "plan/inputs.h"
#include "support/hash.h"
#include "support/interrupt.h"
#include "support/text.h"

namespace gpuexp::measure {

std::vector<results::PlannedPoint> identify(const plan::Plan& plan, const compile::Modules& modules,
                                            const std::vector<std::string>& metrics) {
  std::map<fs::path, std::string> file_hashes;
  std::vector<results::PlannedPoint> points;
  points.reserve(plan.size());
  for (std::size_t i = 0; i < plan.size(); ++i) {
    throw_if_interrupted();
    const plan::Point point = plan.point(i);
    std::vector<std::string> parts{fingerprint(point), plan.device().name, join(metrics, ",")};
    for (const compile::Steps& steps : compile::steps_to_compile(point, modules.device)) {
      for (const plan::Call& call : steps.calls)
        parts.push_back(modules.of(point, steps.calls, call).identity);
    }
    for (const fs::path& file : data_files(point)) {
      if (!file_hashes.contains(file)) file_hashes[file] = hash_of_file(file);
      parts.push_back(file_hashes[file]);
    }
    points.push_back({hash_of(join(parts, "\n")), point.experiment, point.params});
    for (const plan::Variant& variant : point.variants)
      points.back().variants.push_back(variant.name);
  }
  return points;
}

std::string hash_of_plan(const std::vector<results::PlannedPoint>& points) {
  std::string identities;
  for (const results::PlannedPoint& point : points) identities += point.identity;
  return hash_of(identities);
}

}  // namespace gpuexp::measure
