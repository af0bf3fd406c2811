#pragma once

#include <set>
#include <span>
#include <string>

#include "plan/point.h"
#include "values/device_info.h"

namespace gpuexp::compile {

enum class Target { cubin, host_library, cpu_library };

// What to put into one module.
struct Unit {
  Target target = Target::cubin;
  plan::Source source;
  std::set<std::string> symbols;
  std::set<std::string> functions;

  // The unit that holds `call` with those of `steps` that share its source, since they may share
  // its `__device__` variables too.
  static Unit of(const plan::Call& call, std::span<const plan::Call> steps,
                 std::span<const plan::Symbol> symbols, DeviceKind device);

  // Equal for equal units.
  std::string key() const;

  // The source file that the compiler is given: the defines, the user's file, and an entry for each
  // function and then each symbol, numbered from 0. Users' text goes here and never on a command
  // line, because nvcc hands its arguments to a shell.
  std::string wrapper() const;
};

}  // namespace gpuexp::compile
