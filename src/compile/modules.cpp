#include "compile/modules.h"

#include "compile/unit.h"

namespace gpuexp::compile {

const Module& Modules::of(const plan::Point& point, std::span<const plan::Call> steps,
                          const plan::Call& call) const {
  return built[index_by_unit.at(Unit::of(call, steps, point.symbols, device).key())];
}

std::vector<Steps> steps_to_compile(const plan::Point& point, DeviceKind device) {
  std::vector<Steps> lists;
  for (const plan::Variant& variant : point.variants) {
    if (variant.skipped.empty()) lists.push_back({variant.calls, &variant});
  }
  if (lists.empty()) return lists;
  for (const auto* calls : {&point.setup, &point.reference}) {
    if (device == DeviceKind::cuda || !plan::has_host_function(*calls)) lists.push_back({*calls});
  }
  return lists;
}

}  // namespace gpuexp::compile
