#include "report/text/explain.h"

#include <algorithm>
#include <map>

#include "cli/commands.h"
#include "cli/outputs.h"
#include "cli/planning.h"
#include "compile/binary/listing.h"
#include "compile/cache.h"
#include "compile/compile.h"
#include "measure/rows.h"
#include "support/interrupt.h"

namespace gpuexp::cli {
namespace {

Subject subject_for(const ExplainOptions& options) {
  const std::string& arch = options.arch;
  if (!arch.empty() &&
      (!arch.starts_with("sm_") || arch.find_first_not_of("0123456789af", 3) != arch.npos)) {
    throw InputError("--arch " + arch + ": expected an architecture like sm_90");
  }
  Subject subject = find_subject(options.selection);
  const bool is_the_gpus = subject.gpu && (arch.empty() || arch == subject.info.arch);
  if (!is_the_gpus) subject = {};
  if (!arch.empty()) subject.info.arch = arch;
  return subject;
}

void add_occupancy(device::Device& gpu, const plan::Point& point, const compile::Modules& modules,
                   results::Point& record) {
  for (std::size_t v = 0; v < record.rows.size(); ++v) {
    results::Row& row = record.rows[v];
    const auto& calls = point.variants[v].calls;
    for (std::size_t k = 0; k < row.kernels.size() && row.status == Status::ok; ++k) {
      const compile::Entry& entry =
          modules.of(point, calls, calls[k]).entries.at(calls[k].function);
      try {
        row.kernels[k].occupancy = gpu.occupancy({.entry = &entry, .launch = calls[k].launch});
      } catch (const device::Unsupported& error) {
        row.status = Status::skipped;
        row.reason = error.what();
      }
    }
  }
}

// Disassembles each module once, when one of its kernels is first asked for.
class Listings {
 public:
  explicit Listings(const compile::Modules& modules) {
    for (const compile::Module& module : modules.built) {
      for (const auto& [name, entry] : module.entries) {
        if (entry.code) by_hash_[entry.code->hash] = entry.location;
      }
    }
  }

  std::vector<std::string> operator()(const results::Kernel& kernel) {
    const compile::Location& at = by_hash_.at(kernel.code->hash);
    if (!read_.contains(at.module))
      read_[at.module] = compile::read_listing(at.module, compile::ptx_beside(at.module));
    return read_[at.module].kernels[at.symbol];
  }

 private:
  std::map<std::string, compile::Location> by_hash_;
  std::map<std::string, compile::Listing> read_;
};

}  // namespace

ExitCode explain(const ExplainOptions& options) {
  defer_interrupts();  // so that the compilers stop too
  const Planner planner(options.selection);
  const Subject subject = subject_for(options);
  const plan::Plan plan = planner(subject.info);
  const compile::Modules modules = compile::compile(plan);
  const auto gpu = subject.gpu ? device::open(subject.gpu) : nullptr;

  results::Results results{measure::blank_header(plan, modules)};
  bool all_compiled = true;
  for (std::size_t i = 0; i < plan.size(); ++i) {
    const plan::Point point = plan.point(i);
    results::Point& record = results.points.emplace_back(measure::blank_record(point, modules));
    record.index = i;
    if (gpu) add_occupancy(*gpu, point, modules, record);
    all_compiled &=
        std::ranges::count(record.rows, Status::compile_error, &results::Row::status) == 0;
  }
  using Show = report::ExplainOptions::Show;
  const Show show = options.listing ? Show::listing : options.diff ? Show::diff : Show::facts;
  print(report::explain(results, {show, Listings(modules), stdout_takes_colour()}));
  return all_compiled ? success : failed;
}

}  // namespace gpuexp::cli
