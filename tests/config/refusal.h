#pragma once

#include <string>

#include "support/error.h"

namespace gpuexp {

// Returns the first line of the InputError that the action throws, or "accepted".
template <typename Action>
std::string refusal(const Action& action) {
  try {
    action();
  } catch (const InputError& error) {
    const std::string message = error.what();
    return message.substr(0, message.find('\n'));
  }
  return "accepted";
}

inline std::string repeated(const std::string& text, int times) {
  std::string all;
  for (int k = 0; k < times; ++k) all += text;
  return all;
}

// An input text and its expected result.
struct Case {
  std::string given;
  std::string expected;
};

}  // namespace gpuexp
