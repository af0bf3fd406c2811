#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "compile/module.h"
#include "plan/point.h"
#include "values/device_info.h"

namespace gpuexp::compile {

// All that a plan needs compiled.
struct Modules {
  DeviceKind device = DeviceKind::cuda;
  std::string compiler;  // its version
  std::vector<Module> built;
  std::map<std::string, std::size_t> index_by_unit;

  // The module of `call`, which is one of the point's `steps`.
  const Module& of(const plan::Point& point, std::span<const plan::Call> steps,
                   const plan::Call& call) const;
};

// The lists of calls in a point that need compiling, and the variant that each belongs to, if any.
struct Steps {
  std::span<const plan::Call> calls;
  const plan::Variant* variant = nullptr;
};
std::vector<Steps> steps_to_compile(const plan::Point& point, DeviceKind device);

}  // namespace gpuexp::compile
