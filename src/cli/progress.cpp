#include "cli/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cmath>
#include <iostream>

namespace gpuexp::cli {
namespace {

constexpr auto erase_line = "\r\x1b[K";

std::string duration_text(double seconds) {
  if (seconds < 90) return fmt::format("{:.0f} s", std::ceil(seconds));
  return seconds < 90 * 60 ? fmt::format("{:.0f} min", seconds / 60)
                           : fmt::format("{:.1f} h", seconds / 3600);
}

}  // namespace

ProgressBar::ProgressBar(std::string label)
    : label_(std::move(label)), visible_(isatty(STDERR_FILENO) != 0) {
  if (visible_) std::cerr << erase_line + label_;
}

ProgressBar::~ProgressBar() {
  if (visible_) std::cerr << erase_line;
}

void ProgressBar::show(std::size_t done, std::size_t total) {
  constexpr std::size_t width = 30;
  const auto now = Clock::now();
  if (!visible_ || total == 0 || now - drawn_ < std::chrono::milliseconds(30)) return;
  drawn_ = now;
  const double spent_s = std::chrono::duration<double>(now - start_).count();
  const std::string left =
      done == 0 ? "" : fmt::format(", {} left", duration_text(spent_s * (total - done) / done));
  std::cerr << fmt::format("{}{} [{:<{}}] {} of {}{}", erase_line, label_,
                           std::string(width * done / total, '='), width, done, total, left);
}

}  // namespace gpuexp::cli
