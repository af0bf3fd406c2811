#include "measure/inspect/probes.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <set>

#include "support/text.h"

namespace gpuexp::measure {
namespace {

using inspection::Counts;
using inspection::Word;

Array bytes_on(backend::Device& device, std::size_t size) {
  return {device, {nullptr, ElementType::uint8, static_cast<std::int64_t>(size) + 1}};
}

Word address_of(const void* pointer) { return reinterpret_cast<Word>(pointer); }

void add_to(Counts& total, const Counts& part) {
  for (const auto member : {&Counts::lanes, &Counts::sectors, &Counts::wavefronts,
                            &Counts::collisions, &Counts::gaps}) {
    (total.*member).requests += (part.*member).requests;
    (total.*member).used += (part.*member).used;
    (total.*member).needed += (part.*member).needed;
  }
  total.out_of_bounds += part.out_of_bounds;
  total.out_of_bounds_address = std::max(total.out_of_bounds_address, part.out_of_bounds_address);
  total.pattern_ones |= part.pattern_ones;
  total.pattern_zeros |= part.pattern_zeros;
  if (part.pattern != total.pattern && part.in_pattern <= total.in_pattern) return;
  if (part.pattern != total.pattern) total.in_pattern = total.ones = total.zeros = 0;
  total.pattern = part.pattern;
  total.in_pattern += part.in_pattern;
  total.ones |= part.ones;
  total.zeros |= part.zeros;
}

results::Cost cost_of(const inspection::Tally& tally, double times) {
  return {times * tally.requests, times * tally.used, times * tally.needed};
}

// A pattern that most requests lack is no pattern.
LanePattern pattern_of(const Counts& counts) {
  const Word requests =
      std::max(counts.sectors.requests + counts.wavefronts.requests, counts.collisions.requests);
  if (2 * counts.in_pattern < requests) return {};
  return {static_cast<std::int64_t>(counts.pattern) >> 8,
          std::max(1, static_cast<int>(counts.pattern & 0xFF)),
          (counts.pattern_ones & counts.pattern_zeros) == 0, counts.ones & ~counts.zeros,
          counts.ones & counts.zeros};
}

// Returns the cost that a basic block's site counts, or null for any other site.
const char* kind_of_operation(Site::Kind kind) {
  namespace costs = results::costs;
  constexpr std::array kinds{costs::lanes, costs::barriers, costs::divisions,
                             costs::fp32,  costs::fp64,     costs::tensor};
  const int index = static_cast<int>(kind) - static_cast<int>(Site::Kind::block);
  return index < 0 ? nullptr : kinds.at(index);
}

bool ran(const Counts& counts) {
  return counts.lanes.requests + counts.sectors.requests + counts.wavefronts.requests +
             counts.collisions.requests >
         0;
}

std::string name_of_file(const std::string& path) { return fs::path(path).filename(); }

using LinesOfFile = std::map<int, std::map<std::string, results::Cost>>;

// Adds the lines that have costs, and the lines between them where those are few.
void add_lines(const std::string& file, LinesOfFile& costs,
               std::vector<results::SourceLine>& lines) {
  constexpr int longest_stretch = 8;
  constexpr std::size_t longest_line = 200;
  const std::string source = fs::is_regular_file(file) ? read_file(file) : "";
  const auto texts = split(source, '\n');
  int last = -longest_stretch;
  for (auto& [number, own] : costs) {
    for (int n = number - last > longest_stretch ? number : last + 1; n <= number; ++n) {
      const std::string_view text = n > 0 && n <= std::ssize(texts) ? texts[n - 1] : "";
      lines.push_back({name_of_file(file), n,
                       printable(text.substr(0, std::min(text.find('\r'), longest_line)))});
    }
    lines.back().costs = std::move(own);
    last = number;
  }
}

}  // namespace

Probes::Probes(Runner& runner, const Steps& steps, double run_s) : runner_(runner) {
  backend::Device& device = runner.device();
  const Workspace& workspace = runner.workspace();
  bool has_other_memory = steps.traits.runs_host_code;
  for (const Call& call : steps.calls) {
    const auto found = runner.task().modules.find(call.location.module);
    if (found == runner.task().modules.end() || !found->second.sites) continue;
    const Sites& sites = *found->second.sites;
    has_other_memory |= sites.has_own_memory || !call.tables.empty();
    if (std::ranges::count(modules_, &found->second, &Module::facts) > 0) continue;
    modules_.push_back(
        {&found->second, call.location.instance,
         bytes_on(device, sizeof(Counts) * sites.numbers * inspection::counts_per_site)});
  }
  // A cure must keep its footprint element for element, and may end a little after a buffer.
  const bool is_what_if = runner.task().sampling.counting.has_value();
  const unsigned overrun_bytes = is_what_if ? 512 : 0;
  std::vector<inspection::Buffer> buffers;
  for (std::size_t k = 0; k < runner.task().buffers.size(); ++k) {
    const expr::View& buffer = workspace.live(k);
    const auto size_bytes = static_cast<Word>(buffer.size_bytes());
    const Word granule =
        granule_bytes_.emplace_back(is_what_if ? size_of(buffer.type) : inspection::sector_bytes);
    touched_.push_back(bytes_on(device, 2 * ((size_bytes + overrun_bytes) / granule + 1)));
    device.enqueue(backend::FillPattern{bytes_of(touched_.back().view), 0});
    buffers.push_back({address_of(buffer.data), size_bytes, bytes_of(touched_.back().view).data,
                       static_cast<unsigned>(std::countr_zero(granule))});
  }
  const std::size_t table_bytes = std::span(buffers).size_bytes();
  buffers_ = bytes_on(device, table_bytes);
  device.transfer(buffers_->view.data, buffers.data(), static_cast<std::int64_t>(table_bytes));
  const double longest_counted_in_full_s = is_what_if ? 250e-6 : 2e-3;
  settings_ = {
      .buffers = static_cast<const inspection::Buffer*>(buffers_->view.data),
      .buffer_count = static_cast<unsigned>(buffers.size()),
      .one_in = run_s > longest_counted_in_full_s ? 16U : 1U,
      // Where there may be other memory, only the guard zones are known to be out of bounds.
      .margin = has_other_memory ? Word{Workspace::guard_zone_bytes} : Word{1} << 62,
      .delaying_ns = static_cast<Word>(1e9 * (1e-3 + 2 * run_s)),
      .overrun = overrun_bytes};
}

void Probes::write_settings(const Module& module, const inspection::Settings& settings) const {
  for (Variable variable : module.facts->probe_settings) {
    variable.location.instance = module.instance;
    if (void* address = runner_.device().address_of(variable))
      runner_.device().transfer(address, &settings, sizeof settings);
  }
}

void Probes::arm(unsigned seed) {
  for (const Module& module : modules_) {
    runner_.device().enqueue(backend::FillPattern{bytes_of(module.counts.view), 0});
    inspection::Settings settings = settings_;
    settings.counts = static_cast<Counts*>(module.counts.view.data);
    settings.seed = seed;
    write_settings(module, settings);
  }
}

void Probes::collect() {
  for (Module& module : modules_) {
    write_settings(module, {});
    module.totals.assign(module.facts->sites->numbers, {});
    std::vector<Counts> parts(module.totals.size() * inspection::counts_per_site);
    runner_.device().transfer(parts.data(), module.counts.view.data,
                              static_cast<std::int64_t>(std::span(parts).size_bytes()));
    for (std::size_t k = 0; k < parts.size(); ++k)
      add_to(module.totals[k / inspection::counts_per_site], parts[k]);
  }
}

std::string Probes::describe(Word address) const {
  const Workspace& workspace = runner_.workspace();
  for (std::size_t k = 0; k < touched_.size(); ++k) {
    const expr::View& buffer = workspace.live(k);
    const auto offset = static_cast<std::int64_t>(address - address_of(buffer.data));
    if (offset < -Workspace::guard_zone_bytes ||
        offset >= buffer.size_bytes() + Workspace::guard_zone_bytes)
      continue;
    const std::int64_t size = size_of(buffer.type);
    // A vector access may start inside the buffer and end outside it.
    const std::int64_t index =
        offset < 0 ? (offset - size + 1) / size : std::max(offset / size, buffer.size);
    return fmt::format("{}[{}], outside its {}", workspace.name(k), index,
                       counted(buffer.size, "element"));
  }
  return "far outside every buffer";
}

std::optional<std::string> Probes::out_of_bounds_access() const {
  for (const Module& module : modules_) {
    const Sites& sites = *module.facts->sites;
    for (const Site& site : sites.all) {
      const Counts& counts = module.totals[site.number];
      if (counts.out_of_bounds == 0) continue;
      return fmt::format("{}:{} {} {}", name_of_file(sites.files[site.file]), site.line,
                         site.kind == Site::Kind::load ? "reads" : "writes",
                         describe(~counts.out_of_bounds_address));
    }
  }
  return std::nullopt;
}

// An access through a generic pointer is listed once for each space that it reached.
std::vector<CountedInstruction> Probes::instructions() const {
  namespace costs = results::costs;
  using enum Site::Kind;
  std::vector<CountedInstruction> found;
  for (const Module& module : modules_) {
    const Sites& sites = *module.facts->sites;
    for (const Site& site : sites.all) {
      const Counts& counts = module.totals[site.number];
      const auto add = [&](const char* kind, const inspection::Tally& tally) {
        if (tally.requests == 0) return;
        found.push_back({sites.files[site.file], site, kind, cost_of(tally, settings_.one_in),
                         cost_of(counts.collisions, settings_.one_in), pattern_of(counts)});
      };
      if (site.kind == constant || site.kind == divisor)
        add(site.kind == constant ? costs::constant_loads : "", counts.collisions);
      if (site.kind > atomic) continue;
      const int k = static_cast<int>(site.kind);
      add(std::array{costs::global_loads, costs::global_stores, costs::global_atomics}.at(k),
          counts.sectors);
      add(std::array{costs::shared_loads, costs::shared_stores, costs::shared_atomics}.at(k),
          counts.wavefronts);
    }
  }
  return found;
}

results::Inspection Probes::findings() const {
  namespace costs = results::costs;
  std::map<std::string, LinesOfFile> files;
  std::map<std::string, std::string> unseen;  // the first place of each opcode
  const auto add = [&](const std::string& path, int line, const char* kind, results::Cost cost) {
    if (cost.requests == 0) return;
    results::Cost& total = files[path][line][kind];
    total = {total.requests + cost.requests, total.used + cost.used, total.needed + cost.needed,
             total.scattered + cost.scattered};
  };
  for (const Module& module : modules_) {
    const Sites& sites = *module.facts->sites;
    for (const Site& site : sites.all) {
      const Counts& counts = module.totals[site.number];
      if (!ran(counts)) continue;
      const std::string& file = sites.files[site.file];
      if (const char* kind = kind_of_operation(site.kind))
        add(file, site.line, kind,
            cost_of(counts.lanes, 1.0 * site.instructions * settings_.one_in));
      add(file, site.line, costs::gaps, cost_of(counts.gaps, settings_.one_in));
      if (site.kind == Site::Kind::atomic)
        add(file, site.line, costs::atomics, cost_of(counts.collisions, settings_.one_in));
      if (site.kind == Site::Kind::unseen)
        unseen.try_emplace(site.opcode, fmt::format("{}:{}", name_of_file(file), site.line));
    }
  }
  for (CountedInstruction& each : instructions()) {
    if (each.pattern.group == 1) each.cost.scattered = each.cost.requests;
    if (!each.kind.empty()) add(each.path, each.site.line, each.kind.c_str(), each.cost);
  }
  results::Inspection found;
  for (auto& [file, lines] : files) add_lines(file, lines, found.lines);
  for (const auto& [opcode, place] : unseen)
    found.gaps.push_back(fmt::format("the memory that `{}` uses, as at {}", opcode, place));
  for (const Module& module : modules_) {
    for (const std::string& file : module.facts->sites->compiled_files)
      found.gaps.push_back(fmt::format("the device code in {}, which came compiled", file));
  }
  return found;
}

CountedRun Probes::counted_run() const {
  return {findings(), instructions(), touched_bytes(), out_of_bounds_access(), settings_.one_in};
}

double Probes::touched_bytes() const {
  double bytes = 0;
  for (std::size_t k = 0; k < touched_.size(); ++k) {
    const expr::View& flags = touched_[k].view;
    bytes += 1.0 * granule_bytes_[k] *
             runner_.device().tally(backend::FindPattern{flags, flags, 0, false, false}).count;
  }
  return bytes;
}

double Probes::buffer_bytes() const {
  const double touched = touched_bytes();
  double needed = 0;  // this is less than `touched` where sectors are only partly used
  for (const Module& module : modules_) {
    for (const Counts& counts : module.totals)
      needed += 1.0 * inspection::sector_bytes * settings_.one_in *
                (counts.sectors.needed - counts.gaps.used + counts.gaps.needed);
  }
  // An atomic both reads and writes.
  return std::min(touched, saw_atomics() ? touched : needed);
}

bool Probes::saw_atomics() const {
  return std::ranges::any_of(modules_, [&](const Module& module) {
    return std::ranges::any_of(module.facts->sites->all, [&](const Site& site) {
      const bool reduces = site.opcode.find("red") != std::string::npos;
      return (site.kind == Site::Kind::atomic || reduces) && ran(module.totals[site.number]);
    });
  });
}

}  // namespace gpuexp::measure
