#include "compile/unit.h"

#include <fmt/core.h>

#include "support/text.h"

namespace gpuexp::compile {
namespace {

Target target_of(const plan::Call& call, DeviceKind device) {
  if (device == DeviceKind::cpu) return Target::cpu_library;
  return call.kind == plan::CallKind::kernel ? Target::cubin : Target::host_library;
}

}  // namespace

Unit Unit::of(const plan::Call& call, std::span<const plan::Call> steps,
              std::span<const plan::Symbol> symbols, DeviceKind device) {
  Unit unit{target_of(call, device), call.source};
  if (call.source.file.string().find_first_of("\"\n") != std::string::npos) {
    throw InputError(call.at, "C++ cannot include a path with a quote or a line break; rename it");
  }
  for (const plan::Symbol& symbol : symbols) unit.symbols.insert(symbol.name);
  for (const plan::Call& step : steps) {
    if (step.source == call.source && target_of(step, device) == unit.target) {
      unit.functions.insert(step.function);
    }
  }
  return unit;
}

std::string Unit::key() const {
  std::string key = fmt::format("{}\n{}\n", static_cast<int>(target), join(source.flags, " "));
  for (const auto& directory : source.include_directories) key += directory.string() + '\n';
  return key + wrapper();
}

std::string Unit::wrapper() const {
  std::string defines;
  for (const auto& [name, value] : source.defines) {
    defines += fmt::format("#define {} {}\n", name, value);
  }
  // The second copy of the defines makes the compiler warn if the file has changed one.
  std::string text = fmt::format("#include \"gpuexp/entries.h\"\n{0}#include \"{1}\"\n{0}", defines,
                                 source.file.string());
  if (target == Target::host_library) text += "#include \"gpuexp/host.h\"\n";
  int id = 0;
  for (const auto& name : functions) text += fmt::format("GPUEXP_FUNCTION({}, {})\n", id++, name);
  for (const auto& name : symbols) text += fmt::format("GPUEXP_VARIABLE({}, {})\n", id++, name);
  return text;
}

}  // namespace gpuexp::compile
