#include "compile/python.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "backend/backend.h"
#include "backend/python/installation.h"
#include "compile/cache.h"
#include "init/declarations.h"
#include "support/hash.h"
#include "support/text.h"

namespace gpuexp::compile {

std::optional<plan::Call> extension_of(const plan::Call& call) {
  const Source& source = call.source;
  const auto binds = [&](const fs::path& file) {
    if (!fs::exists(file) || is_python_file(file) || is_compiled(file)) return false;
    return std::ranges::any_of(
        std::array{"PYBIND11_MODULE", "TORCH_LIBRARY", "TORCH_LIBRARY_FRAGMENT",
                   "STABLE_TORCH_LIBRARY", "STABLE_TORCH_LIBRARY_FRAGMENT"},
        [&](const char* macro) { return init::mentions(file, source.include_directories, macro); });
  };
  if (!binds(source.file) && std::ranges::none_of(source.linked, binds)) return std::nullopt;
  return plan::Call{.kind = CallKind::host,
                    .source = source,
                    .function = extension_entry,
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

// CUDA's structs change between major versions, and an extension shares them with PyTorch.
std::string why_no_extensions(const DeviceTraits& device, const backend::Toolchain& toolchain) {
  if (!device.runs_host_code) return "needs a GPU: its source is a PyTorch extension";
  if (std::string why = backend::python::why_unusable(device); !why.empty()) return why;
  const std::string& cuda = backend::python::installation().cuda;
  const std::string major(split(cuda, '.').front());
  if (toolchain.version().starts_with("nvcc " + major + '.')) return {};
  return fmt::format(
      "needs the nvcc of CUDA {0}, since PyTorch was built with CUDA {1}, but found {2}; put a "
      "CUDA {0} toolkit first in PATH, or install the PyTorch that matches this one",
      major, cuda, toolchain.version());
}

std::string build_extension(const std::string& request) {
  const auto asked = nlohmann::json::parse(request);
  const DeviceTraits gpu{.runs_host_code = true};
  const auto toolchain =
      backend::cuda_backend().toolchain(CallKind::host, {.arch = asked.at("arch")});
  if (const std::string why = why_no_extensions(gpu, *toolchain); !why.empty())
    throw MachineError("an extension " + why);
  std::vector<fs::path> files = asked.at("sources");
  for (fs::path& file : files) {
    if (!asked.at("are_generated")) break;
    // The cache finds a module by its sources' paths, so equal text must have an equal path.
    const std::string text = read_file(file);
    file = cache_directory() / (hash_of(text) + file.extension().string());
    if (hash_of_file(file) != file.stem()) write_file(file, text);
  }
  const Source source{.file = files.front(),
                      .linked = {files.begin() + 1, files.end()},
                      .include_directories = asked.at("includes"),
                      .flags = asked.at("flags")};
  Fingerprints fingerprints;
  backend::Module module =
      ModuleCache(cache_directory(), fingerprints)
          .get({toolchain.get(), backend::python::as_extension(source), {{extension_entry}}});
  // A generated file is no input, since the Python that holds its text is.
  std::erase_if(module.inputs, [](const std::string& path) {
    return path.starts_with((cache_directory() / "").native());
  });
  for (const fs::path& file : asked.at("are_generated") ? files : std::vector<fs::path>()) {
    for (const std::string& name : {file.string(), file.filename().string()})
      module.error = replace_all(module.error, name,
                                 file.extension() == ".cu" ? "cuda_sources" : "cpp_sources");
  }
  const std::string library =
      module.error.empty() ? module.entries.at(extension_entry).location.module : "";
  return nlohmann::json{{"module", library}, {"inputs", module.inputs}, {"error", module.error}}
      .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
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
                             "next would be timed; remove it, and write into {0} instead, as with "
                             "out={0} or {0}.copy_(...)",
                             step.python->returns.front().name));
  }
}

}  // namespace gpuexp::compile
