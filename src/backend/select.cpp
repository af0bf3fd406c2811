#include "backend/select.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "support/process.h"
#include "support/text.h"

namespace gpuexp::backend {
namespace {

const Backend* find_backend(std::string_view name) {
  const auto found = std::ranges::find(backends(), name, &Backend::name);
  return found == backends().end() ? nullptr : *found;
}

}  // namespace

std::span<const Backend* const> backends() {
  static const std::array all{&cuda_backend(), &cpu_backend()};
  return all;
}

const Backend& backend_of(const DeviceInfo& device) { return *find_backend(device.backend); }

Choice Choice::parse(std::string_view text) {
  const std::string word = to_lower(text);
  if (word == "auto") return {};
  if (find_backend(word) != nullptr) return {word, {0}};
  Choice choice{backends().front()->name()};
  if (word == "all") return choice;
  for (const std::string_view part : split(word, ',')) {
    const int gpu = parse_count(trim(part)).value_or(-1);
    if (gpu < 0 || contains(choice.numbers, gpu)) {
      throw InputError(
          fmt::format("--device {}: expected a GPU's number, as in `--device 0`, several different "
                      "ones, as in `--device 0,1`, or one of: all, auto, cpu",
                      text));
    }
    choice.numbers.push_back(gpu);
  }
  return choice;
}

Devices select(const Choice& choice) {
  if (choice.backend.empty()) {
    const auto has_one = [](const Backend* backend) { return backend->find_devices().count > 0; };
    return {**std::ranges::find_if(backends(), has_one), {0}};
  }
  const Backend& backend = *find_backend(choice.backend);
  const Census found = backend.find_devices();
  if (found.count == 0)
    throw MachineError("there is no GPU: " + found.why_none +
                       "; `--device cpu` checks kernels without one");

  std::vector<int> gpus = choice.numbers;
  for (int gpu = 0; choice.numbers.empty() && gpu < found.count; ++gpu) gpus.push_back(gpu);
  for (const int gpu : gpus) {
    if (gpu >= found.count) {
      const std::string visible = environment("CUDA_VISIBLE_DEVICES");
      throw MachineError(fmt::format(
          "there is no GPU {}: {} {}, numbered from 0; choose one that `gpuexp devices` lists, as "
          "in `--device 0`",
          gpu, visible.empty() ? "this machine has" : "CUDA_VISIBLE_DEVICES=" + visible + " leaves",
          counted(found.count, "GPU")));
    }
    if (gpu != gpus.front() && backend.describe(gpu).name != backend.describe(gpus.front()).name) {
      throw MachineError(
          fmt::format("GPUs {} and {} are different models ({} and {}), whose times cannot share a "
                      "run; list only those of one model, as in `--device {}`",
                      gpus.front(), gpu, backend.describe(gpus.front()).name,
                      backend.describe(gpu).name, gpus.front()));
    }
  }
  return {backend, gpus};
}

}  // namespace gpuexp::backend
