#include "support/interrupt.h"

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace gpuexp {
namespace {
std::atomic<bool> interrupted;
}

void defer_interrupts() {
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int) { interrupted = true; });
}

void throw_if_interrupted() {
  if (interrupted) throw Interrupted();
}

}  // namespace gpuexp
