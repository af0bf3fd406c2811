#include "compile/disassemblies.h"

#include <mutex>

#include "backend/backend.h"
#include "support/codec.h"
#include "support/hash.h"
#include "support/interrupt.h"
#include "support/parallel.h"

namespace gpuexp::codec {
GPUEXP_MEMBERS(backend::Disassembly, read_from, lines, instructions)
}

namespace gpuexp::compile {
namespace {

using Kernels = std::map<std::string, backend::Disassembly>;

// Counts from PTX are not cached: they are quick to read, and a disassembler may be installed
// later.
Kernels read_kernels(const backend::Toolchain& toolchain, const fs::path& module, bool with_lines) {
  if (with_lines) return toolchain.disassemble(module);
  const fs::path kept = fs::path(module).replace_extension("counts");
  if (const auto body = read_sealed(kept)) return codec::unpack<Kernels>(*body);
  Kernels kernels = toolchain.disassemble(module);
  for (auto& [symbol, kernel] : kernels) kernel.lines.clear();
  if (!kernels.empty() && kernels.begin()->second.read_from != "PTX")
    write_sealed(kept, codec::pack(kernels));
  return kernels;
}

Kernels read_all(const Modules& modules, bool with_lines) {
  Kernels all;
  std::mutex mutex;
  parallel_for(modules.built.size(), [&](std::size_t i) {
    const auto& entries = modules.built[i].entries;
    if (entries.empty() || modules.built[i].facts.sites) return;
    std::map<std::string, CodeFacts> codes = modules.built[i].facts.kernels;
    for (const auto& [name, entry] : entries) {
      if (entry.code) codes[entry.location.symbol] = *entry.code;
    }
    if (codes.empty()) return;
    const fs::path file = entries.begin()->second.location.module;
    Kernels kernels;
    try {
      kernels = read_kernels(*modules.built[i].toolchain, file, with_lines);
    } catch (const InputError&) {
      if (fs::exists(file) || with_lines) throw;
      return;
    }
    const std::lock_guard lock(mutex);
    for (const auto& [symbol, code] : codes) all[code.hash] = kernels[symbol];
  });
  return all;
}

// Triton compiles in the worker, which leaves each kernel in the cache as a module of its own.
std::optional<backend::Disassembly> read_triton_kernel(const KernelInfo& kernel,
                                                       const DeviceInfo& device) try {
  const fs::path module = cache_directory() / (kernel.code->hash + ".module");
  if (!fs::exists(module)) return std::nullopt;
  const auto toolchain = backend::backend_of(device).toolchain(CallKind::kernel, device);
  return read_kernels(*toolchain, module, /*with_lines=*/false)[kernel.name];
} catch (const MachineError&) {  // Triton needs no nvcc, but reading its code does
  return std::nullopt;
}

}  // namespace

Disassemblies::Disassemblies(const Modules& modules, bool with_lines)
    : device_(modules.device),
      all_(std::async(std::launch::async, read_all, std::cref(modules), with_lines)) {}

void Disassemblies::add_counts(results::Point& point) const try {
  for (results::Row& row : point.rows) {
    for (KernelInfo& kernel : row.kernels) {
      if (!kernel.code || kernel.code->hash.empty()) continue;
      const auto known = all_.get().find(kernel.code->hash);
      const auto code =
          known != all_.get().end() ? known->second : read_triton_kernel(kernel, device_);
      if (!code) continue;
      kernel.code->instructions = code->instructions;
      kernel.code->read_from = code->read_from;
    }
  }
} catch (const Interrupted&) {  // NOLINT(bugprone-empty-catch): resuming adds the counts
}

}  // namespace gpuexp::compile
