#include "plan/derived/derived.h"

namespace gpuexp::plan {
namespace {

Variant derive(Variant variant, Role role, const std::string& suffix) {
  variant.role = role;
  variant.origin = variant.name;
  variant.name += '@' + suffix;
  variant.family += '@' + suffix;
  return variant;
}

}  // namespace

Variant at_revision(const Variant& origin, const Revision& revision) {
  Variant variant = derive(origin, Role::revision, revision.name);
  for (Call& call : variant.calls) {
    if (call.source.file.empty()) continue;
    call.source.file = revision.locate(call.source.file);
    for (auto& file : call.source.linked) file = revision.locate(file);
    for (auto& directory : call.source.include_directories) directory = revision.locate(directory);
  }
  return variant;
}

void add_instrumented(Point& point, const DeviceInfo& device) {
  for (std::size_t i = 0, count = point.variants.size(); i < count; ++i) {
    if (point.variants[i].role != Role::declared) continue;
    Variant variant = derive(point.variants[i], Role::instrumented, "--inspect");
    for (Call& call : variant.calls) {
      call.source.pass = PtxPass{.adds_probes = true};
      if (call.python) variant.skipped = "Python launches its kernels";
    }
    if (device.compute_capability() == 0) variant.skipped = "--inspect needs a GPU";
    point.variants.push_back(std::move(variant));
  }
  for (Point& check : point.checks) add_instrumented(check, device);
}

}  // namespace gpuexp::plan
