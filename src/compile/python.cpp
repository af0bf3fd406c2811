#include "compile/python.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "backend/python/installation.h"
#include "init/declarations.h"
#include "support/hash.h"
#include "support/text.h"

namespace gpuexp::compile {

std::optional<plan::Call> extension_of(const plan::Call& call) {
  const Source& source = call.source;
  const auto binds = [&](const fs::path& file) {
    if (!fs::exists(file) || is_python_file(file) || is_compiled(file)) return false;
    return std::ranges::any_of(
        std::array{"PYBIND11_MODULE", "TORCH_LIBRARY", "TORCH_LIBRARY_FRAGMENT"},
        [&](const char* macro) { return init::mentions(file, source.include_directories, macro); });
  };
  if (!binds(source.file) && std::ranges::none_of(source.linked, binds)) return std::nullopt;
  // runtime/gpuexp/host.h gives every library this function.
  return plan::Call{.kind = CallKind::host,
                    .source = source,
                    .function = "gpuexp_take_error",
                    .at = call.at,
                    .args_at = call.at};
}

bool lacks_torch(const backend::Module& module) {
  const std::string_view first_line = split(module.error, '\n').front();
  return first_line.ends_with("No such file or directory") &&
         std::ranges::any_of(
             std::array{": torch/", ": ATen/", ": c10/", ": pybind11/", ": Python.h"},
             [&](const char* header) { return first_line.find(header) != first_line.npos; });
}

std::string why_no_extensions(const DeviceTraits& device) {
  return device.runs_host_code ? backend::python::why_unusable(device)
                               : "needs a GPU: its source is a PyTorch extension";
}

// What the source imports shows only when it runs, and is saved with the point's result.
Call bind_python(const plan::Call& call, const plan::Point& point, Fingerprints& fingerprints,
                 bool is_timed, Call extension) {
  Call bound = std::move(extension);
  bound.kind = CallKind::python;
  bound.function = call.function;
  bound.python = call.python;
  bound.python->converts = !is_timed;
  bound.python->limit_s = python_call_limit_s(point.sampling);
  const std::vector<fs::path> worker = files_in(data_directory() / "runtime/python", ".py");
  std::vector<std::string> read(worker.begin(), worker.end());
  if (is_python_file(call.source.file)) {
    bound.location.module = read.emplace_back(call.source.file);
    bound.built_from = portable_path(call.source.file, point);
  }
  bound.built_from =
      hash_of(bound.built_from + fingerprints.of(read) + backend::python::installation().version);
  return bound;
}

std::string portable_path(const fs::path& path, const plan::Point& point) {
  const bool is_cached = path.native().starts_with(cache_directory().native());
  return path.lexically_relative(is_cached ? cache_directory() : point.directory);
}

void refuse_timed_copies(std::span<const plan::Call> steps) {
  for (const plan::Call& step : steps) {
    if (&step == &steps.back() || !step.python || step.python->returns.empty()) continue;
    throw InputError(
        step.at, fmt::format("only a variant's last step may have `returns`, since a copy for the "
                             "next would be timed; write into {0} instead, as with out={0}",
                             step.python->returns.front().name));
  }
}

}  // namespace gpuexp::compile
