#pragma once

#include <exception>

namespace gpuexp {

// Thrown after SIGINT, SIGTERM or SIGHUP, and gives exit code 130.
struct Interrupted : std::exception {};

// After this call, those signals only make `throw_if_interrupted` throw, so that the program
// can stop its child processes and leave its files intact.
void defer_interrupts();
void throw_if_interrupted();

// A blocking wait calls `throw_if_interrupted` at least this often.
constexpr int interrupt_poll_ms = 50;

}  // namespace gpuexp
