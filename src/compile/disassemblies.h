#pragma once

#include <future>
#include <map>
#include <string>

#include "compile/modules.h"
#include "results/results.h"

namespace gpuexp::compile {

// The instructions of every kernel. A disassembler is slow to start, and nothing needs its work
// before a point is saved, so it runs during the measuring.
class Disassemblies {
 public:
  // The cache keeps the counts, but not the lines.
  Disassemblies(const Modules& modules, bool with_lines);

  bool ready() const { return all_.wait_for(std::chrono::seconds(0)) == std::future_status::ready; }

  // Both methods wait for the disassembler. If it was interrupted, or its module was deleted from
  // the cache, `add_counts` leaves the kernel as it is.
  const backend::Disassembly& of(const CodeFacts& code) const { return all_.get().at(code.hash); }
  void add_counts(results::Point& point) const;

 private:
  DeviceInfo device_;
  std::shared_future<std::map<std::string, backend::Disassembly>> all_;  // by CodeFacts::hash
};

}  // namespace gpuexp::compile
