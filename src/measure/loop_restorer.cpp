#include "measure/loop_restorer.h"

namespace gpuexp::measure {
namespace {

using backend::CopyLines;

// A smaller buffer is copied in about the time of a launch.
constexpr std::int64_t min_sparse_bytes = 256 << 10;

std::int64_t lines_in(const backend::Copy& copy) {
  return (copy.to.chunks() - 1) / CopyLines::chunks_per_line + 1;
}

}  // namespace

LoopRestorer::LoopRestorer(backend::Device& device, Workspace& workspace, const Regions& changes,
                           const std::function<void()>& run)
    : device_(device), workspace_(workspace) {
  for (const std::size_t region : changes) {
    if (workspace.is_output(region)) continue;
    const backend::Copy copy{bytes_of(workspace.live(region)), bytes_of(workspace.start(region))};
    std::vector<std::int64_t> lines;
    if (copy.to.size >= min_sparse_bytes) lines = changed_lines(copy, run);
    // Where atomics hand out the places, another run may change other lines.
    if (lines.empty() || 4 * std::ssize(lines) > lines_in(copy) ||
        lines != changed_lines(copy, run)) {
      whole_.insert(region);
      continue;
    }
    sparse_.push_back({copy, Array(device, {nullptr, ElementType::int64, std::ssize(lines)}),
                       device.allocate(sizeof(CopyLines::List))});
    const expr::View& listed = sparse_.back().lines.view;
    device.transfer(listed.data, lines.data(), listed.size_bytes());
  }
  only_changed_lines(false);
}

std::vector<std::int64_t> LoopRestorer::changed_lines(const backend::Copy& copy,
                                                      const std::function<void()>& run) {
  workspace_.restore();
  run();
  workspace_.find_changes();
  std::vector<unsigned char> flags(lines_in(copy));
  const Array on_device(device_, {nullptr, ElementType::uint8, std::ssize(flags)});
  device_.enqueue(backend::FillPattern{bytes_of(on_device.view), 0});
  device_.enqueue(backend::FlagChangedLines{copy.to, copy.from, bytes_of(on_device.view)});
  device_.transfer(flags.data(), on_device.view.data, std::ssize(flags));
  std::vector<std::int64_t> lines;
  for (std::int64_t line = 0; line < std::ssize(flags); ++line) {
    if (flags[line] != 0) lines.push_back(line);
  }
  return lines;
}

void LoopRestorer::enqueue() const {
  constexpr std::int64_t threads = 1 << 17;  // enough to copy a whole buffer quickly too
  workspace_.put_back(whole_);
  for (const Sparse& sparse : sparse_) {
    const auto* list = reinterpret_cast<const CopyLines::List*>(sparse.list.get());
    device_.enqueue(CopyLines{sparse.copy, list, threads});
  }
}

void LoopRestorer::only_changed_lines(bool only) const {
  for (const Sparse& sparse : sparse_) {
    const expr::View& lines = sparse.lines.view;
    const CopyLines::List list{only ? static_cast<const std::int64_t*>(lines.data) : nullptr,
                               lines.size};
    device_.transfer(sparse.list.get(), &list, sizeof list);
  }
}

}  // namespace gpuexp::measure
