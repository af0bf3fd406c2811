#pragma once

#include <csetjmp>
#include <functional>

#include "backend/device.h"

namespace gpuexp::backend::cpu {

// Allocates zeroed pages between two inaccessible ranges, so that an out-of-bounds access faults
// and does not corrupt this process's own data. Throws MachineError.
Memory allocate_fenced(std::size_t size_bytes);

// A coroutine with its own stack. After `body` returns, the next `resume` runs `body` again.
class Fiber {
 public:
  Fiber(std::size_t stack_bytes, std::function<void()> body);

  // Runs the fiber until it suspends itself or `body` returns.
  void resume();

  // Returns to the caller of `resume`. Only `body` may call this.
  void suspend();

 private:
  [[noreturn]] static void start();

  std::function<void()> body_;
  std::size_t stack_bytes_;
  Memory stack_;
  bool started_ = false;
  std::jmp_buf inside_{};
  std::jmp_buf outside_{};
};

}  // namespace gpuexp::backend::cpu
