#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "backend/backend.h"

namespace gpuexp::backend {

// The value of `--device`. Parsing it starts no driver.
struct Choice {
  std::string backend;       // "" means the first device of the first backend that has any.
  std::vector<int> numbers;  // An empty list means all of the backend's devices.

  static Choice parse(std::string_view text);  // throws InputError
};

struct Devices {
  const Backend& backend;
  std::vector<int> numbers;  // never empty
};

// Throws MachineError if a device is missing, or if the devices are different models.
Devices select(const Choice& choice);

}  // namespace gpuexp::backend
