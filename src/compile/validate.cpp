#include "compile/validate.h"

#include <fmt/core.h>

#include <algorithm>

#include "compile/arguments.h"
#include "compile/source/declarations.h"
#include "support/files.h"
#include "support/text.h"

namespace gpuexp::compile {
namespace {

[[noreturn]] void refuse_missing(const plan::Call& call) {
  constexpr std::size_t most_listed = 20;
  const std::string file = call.source.file.filename();
  if (!fs::exists(call.source.file)) throw InputError(call.at, "there is no file " + file);
  if (call.kind != plan::CallKind::kernel) {
    throw InputError(call.at, fmt::format("{} has no function '{}'", file, call.function));
  }
  const auto kernels = find_kernels(call.source.file, call.source.include_directories);
  std::vector<std::string> names(kernels.size());
  std::ranges::transform(kernels, names.begin(), &KernelDeclaration::name);
  const std::string plain = call.function.substr(0, call.function.find('<'));
  names = nearest_first(plain, names);
  names.resize(std::min(names.size(), most_listed));

  std::string message = fmt::format("{} has no kernel '{}'", file, plain);
  if (std::ranges::count(names, plain) == 0 &&
      std::ranges::none_of(kernels,
                           [&](const auto& k) { return k.name.ends_with("::" + plain); }) &&
      mentions(call.source.file, call.source.include_directories,
               plain.substr(plain.rfind(':') + 1))) {
    message += fmt::format(
        " (if it is host code, write {{host: {0}}}, or {{cpu: {0}}} for a reference on the CPU)",
        call.function);
  }
  if (names.empty()) throw InputError(call.at, message + ", nor any other __global__ function");
  if (names.front() == plain) {
    message = fmt::format("'{0}' is a template; give its arguments, as in {0}<...>", plain);
    names.resize(1);
  } else {
    message += "; it has " + join(names, ", ");
  }
  throw InputError(
      call.at, message + "\n" +
                   std::ranges::find(kernels, names.front(), &KernelDeclaration::name)->signature);
}

void validate_symbol(const plan::Symbol& symbol, const Shape& shape) {
  const auto* file = std::get_if<plan::DataFile>(&symbol.init);
  const bool is_raw = file != nullptr && !file->type;
  if (shape.form != Shape::Form::value || (!shape.element && !is_raw)) {
    throw InputError(symbol.at,
                     fmt::format("'{}' is a {}; `symbols` fills numbers and arrays of them, or a "
                                 "struct from a raw file",
                                 symbol.name, shape.type_name));
  }
  if (file == nullptr) return;
  const std::int64_t size_bytes =
      static_cast<std::int64_t>(fs::file_size(file->path)) - file->offset_bytes;
  if (size_bytes != shape.size_bytes || (!is_raw && file->type != shape.element)) {
    throw InputError(
        file->at, fmt::format("this file holds {} bytes{}, but '{}' is a {} of {} bytes",
                              size_bytes, is_raw ? "" : fmt::format(" of {}", name_of(*file->type)),
                              symbol.name, shape.type_name, shape.size_bytes));
  }
}

}  // namespace

void refuse_kernel_as_host_code(const plan::Call& call) {
  if (!fs::exists(call.source.file)) return;
  const auto kernels = find_kernels(call.source.file, call.source.include_directories);
  const auto found = std::ranges::find(kernels, call.function.substr(0, call.function.find('<')),
                                       &KernelDeclaration::name);
  if (found == kernels.end()) return;
  throw InputError(call.at,
                   fmt::format("'{}' is a kernel, not host code; name it with `kernel`\n{}",
                               found->name, found->signature));
}

void validate(const plan::Point& point, std::span<const plan::Call> steps, const Modules& modules) {
  const std::vector<void*> nowhere(point.buffers.size());
  for (const plan::Call& call : steps) {
    const Module& module = modules.of(point, steps, call);
    if (!module.error.empty()) {
      if (module.missing == call.function || !fs::exists(call.source.file)) refuse_missing(call);
      continue;
    }
    if (!module.entries.contains(call.function)) refuse_missing(call);
    lay_out_arguments(call, module.entries.at(call.function), point.buffers, nowhere);
    for (const plan::Symbol& symbol : point.symbols) {
      const auto found = std::ranges::find(module.variables, symbol.name, &Variable::name);
      if (found != module.variables.end()) validate_symbol(symbol, found->shape);
    }
  }
}

void validate(const plan::Point& point, const Modules& modules) {
  std::vector<const Module*> used;
  for (const Steps& steps : steps_to_compile(point, modules.device)) {
    if (steps.variant != nullptr && steps.variant->from_revision) continue;
    validate(point, steps.calls, modules);
    for (const plan::Call& call : steps.calls)
      used.push_back(&modules.of(point, steps.calls, call));
  }
  for (const plan::Symbol& symbol : point.symbols) {
    const auto may_have_it = [&](const Module* module) {
      return !module->error.empty() ||
             std::ranges::count(module->variables, symbol.name, &Variable::name) > 0;
    };
    if (!used.empty() && std::ranges::none_of(used, may_have_it)) {
      throw InputError(
          symbol.at,
          fmt::format("the source has no __constant__ or __device__ variable '{}'", symbol.name));
    }
  }
}

}  // namespace gpuexp::compile
