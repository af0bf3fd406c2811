#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "compile/unit.h"
#include "plan/point.h"

namespace gpuexp::compile {

// All that a plan needs compiled.
struct Modules {
  struct Built : backend::Module {
    const backend::Toolchain* toolchain = nullptr;
    std::string skipped;  // why its error is no fault of the source, if so
  };

  DeviceInfo device;
  std::map<CallKind, std::shared_ptr<const backend::Toolchain>> toolchains;  // those that it needs
  std::vector<Built> built;
  std::map<Unit, std::size_t> index_of;
  bool has_python = false;
  unsigned first_delays = 0;  // as a task has it

  // The unit that holds `call` with those of `steps` that share its source, since they may share
  // its `__device__` variables too.
  Unit unit_of(const plan::Call& call, std::span<const plan::Call> steps,
               std::span<const Symbol> symbols) const;

  // The variant's calls, as instrumented. None if it is not inspected, or is Python.
  std::vector<plan::Call> instrumented(const plan::Variant& variant) const;

  std::string compiler() const;  // and the interpreter
};

}  // namespace gpuexp::compile
