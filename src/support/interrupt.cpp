#include "support/interrupt.h"

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace gpuexp {
namespace {
std::atomic<bool> interrupted;
}

void defer_interrupts() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    const auto earlier = std::signal(signal, [](int) { interrupted = true; });
    if (signal == SIGHUP && earlier == SIG_IGN) std::signal(signal, SIG_IGN);  // as under nohup
  }
}

void throw_if_interrupted() {
  if (interrupted) throw Interrupted();
}

}  // namespace gpuexp
