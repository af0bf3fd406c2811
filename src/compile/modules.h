#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "compile/fingerprint.h"
#include "compile/unit.h"
#include "plan/point.h"

namespace gpuexp::compile {

// The modules that a plan, or one point, needs.
struct Modules {
  struct Built : backend::Module {
    const backend::Toolchain* toolchain = nullptr;
    std::string skipped;  // why its error is no fault of the source, or empty
  };

  DeviceInfo device;
  std::map<CallKind, std::shared_ptr<const backend::Toolchain>> toolchains;  // only those in use
  std::shared_ptr<Fingerprints> fingerprints = std::make_shared<Fingerprints>();
  std::vector<Built> built;
  std::map<Unit, std::size_t> index_of;
  bool uses_interpreter = false;

  // Returns the unit that holds `call` along with those of `steps` that share its source, since
  // they may share its `__device__` variables too.
  Unit unit_of(const plan::Call& call, std::span<const plan::Call> steps,
               std::span<const Symbol> symbols) const;

  // Returns the modules of one variant, at the point and at its `check_at`.
  std::vector<const Built*> used_by(const plan::Point& point, std::size_t variant) const;

  // The cache may be deleted at any time.
  bool are_on_disk() const;

  // Returns the versions of the compiler and, if it is used, the interpreter.
  std::string compiler() const;
};

}  // namespace gpuexp::compile
