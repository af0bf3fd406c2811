#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "device/device.h"

namespace gpuexp::device {

// A GPU's number, or none for the CPU device.
using Id = std::optional<int>;

// What `--device` asks for. Reading it does not start CUDA, which must not happen before a fork.
struct Choice {
  enum class Kind { automatic, cpu, all, listed } kind = Kind::automatic;
  std::vector<int> gpus;

  static Choice parse(std::string_view text);  // throws InputError
};

// The devices chosen; never none. Throws MachineError if one is not there, or they are unlike.
std::vector<Id> select(const Choice& choice);

DeviceInfo describe(Id id);
std::unique_ptr<Device> open(Id id);

}  // namespace gpuexp::device
