#include "device/select.h"

#include <fmt/core.h>

#include <algorithm>

#include <numeric>

#include "device/cpu/cpu_device.h"
#include "device/cuda/gpus.h"
#include "support/text.h"

namespace gpuexp::device {

Choice Choice::parse(std::string_view text) {
  const std::string word = to_lower(text);
  if (word == "auto") return {Kind::automatic};
  if (word == "cpu") return {Kind::cpu};
  if (word == "all") return {Kind::all};
  Choice choice{Kind::listed};
  for (const std::string_view part : split(word, ',')) {
    const int gpu = parse_count(trim(part)).value_or(-1);
    if (gpu < 0 || std::ranges::count(choice.gpus, gpu) > 0) {
      throw InputError(fmt::format(
          "--device {}: expected auto, cpu, all, or different GPUs' numbers, like 0,1", text));
    }
    choice.gpus.push_back(gpu);
  }
  return choice;
}

std::vector<Id> select(const Choice& choice) {
  using Kind = Choice::Kind;
  if (choice.kind == Kind::cpu) return {std::nullopt};
  const cuda::Gpus found = cuda::find_gpus();
  if (choice.kind == Kind::automatic) return {found.count > 0 ? Id(0) : std::nullopt};
  if (found.count == 0) throw MachineError("there is no GPU: " + found.why_none);

  std::vector<int> gpus = choice.gpus;
  if (choice.kind == Kind::all) {
    gpus.resize(found.count);
    std::iota(gpus.begin(), gpus.end(), 0);
  }
  for (const int gpu : gpus) {
    if (gpu >= found.count) {
      throw MachineError(
          fmt::format("there is no GPU {}; `gpuexp devices` lists the {} found", gpu, found.count));
    }
    if (gpu != gpus.front() && describe(gpu).name != describe(gpus.front()).name) {
      throw MachineError(
          fmt::format("GPUs {} and {} are different models, whose times cannot share a run; "
                      "list those of one model in --device",
                      gpus.front(), gpu));
    }
  }
  return {gpus.begin(), gpus.end()};
}

DeviceInfo describe(Id id) { return id ? cuda::describe(*id) : cpu_info(); }

std::unique_ptr<Device> open(Id id) { return id ? cuda::open(*id) : open_cpu(); }

}  // namespace gpuexp::device
