#pragma once

#include <exception>

namespace gpuexp {

// The user asked to stop: exit code 130.
struct Interrupted : std::exception {};

// From here on, SIGINT and SIGTERM do not end the program but make `throw_if_interrupted` throw,
// so that whatever waits can stop its children and leave its files whole.
void defer_interrupts();
void throw_if_interrupted();

// How long a wait may last between two looks at `throw_if_interrupted`.
constexpr int interrupt_poll_ms = 50;

}  // namespace gpuexp
