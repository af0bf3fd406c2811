#pragma once

#include <string>

namespace gpuexp::config {

struct Experiment {
  std::string name;
  std::string question;
};

}  // namespace gpuexp::config
