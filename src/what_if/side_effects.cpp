#include "what_if/side_effects.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "support/ranges.h"

namespace gpuexp::what_if {
namespace {

namespace costs = results::costs;
using measure::CountedRun;
using results::Cost;
using results::SourceLine;

constexpr std::array memory_costs{costs::global_loads, costs::global_stores, costs::global_atomics,
                                  costs::shared_loads, costs::shared_stores, costs::shared_atomics,
                                  costs::atomics,      costs::constant_loads};

// A line's costs without the edits and with them.
struct LinePair {
  SourceLine before;
  SourceLine after;
  std::vector<Cure> cures;  // those that apply to the line
};
using Lines = std::map<std::pair<std::string, int>, LinePair>;

Lines pair_lines(const CountedRun& before, const CountedRun& after,
                 std::span<const LineEdit> edits) {
  Lines lines;
  for (const SourceLine& line : before.lines.lines) lines[{line.file, line.number}].before = line;
  for (const SourceLine& line : after.lines.lines) lines[{line.file, line.number}].after = line;
  for (auto& [place, line] : lines) {
    for (const LineEdit& edit : edits) {
      // A variable that becomes a float changes the conversions on every line that uses it.
      if (edit.file.empty() || std::pair(edit.file, edit.line) == place ||
          (edit.cure == Cure::in_float && line.before.costs.contains(costs::fp64)))
        line.cures.push_back(edit.cure);
    }
  }
  return lines;
}

// Whether the cure is meant to change that kind of cost on its line.
bool may_change(Cure cure, std::string_view kind) {
  switch (cure) {
    case Cure::approximate:
    case Cure::in_float:  // The math library loads from tables of its own.
      return kind == costs::lanes || kind == costs::constant_loads;
    case Cure::no_arithmetic:
    case Cure::no_barrier:
    case Cure::constant_divisor:
      return false;
    case Cure::no_global_memory:
      return kind.starts_with("global") || kind == costs::atomics;
    default:
      return kind != costs::lanes;
  }
}

// Returns the line that changes most, if the kind of cost changes by more than sampling explains.
std::optional<std::string> find_changed_line(const Lines& lines, const char* kind,
                                             unsigned one_in) {
  constexpr double tolerance = 0.05;
  double total = 0, change = 0, largest = 0;
  std::string place;
  for (const auto& [where, line] : lines) {
    if (std::ranges::any_of(line.cures, [&](Cure cure) { return may_change(cure, kind); })) {
      // The compiler moves a few instructions between lines, which is small beside a busy line.
      if (kind == std::string_view(costs::lanes)) total += line.after.cost(kind).used;
      continue;
    }
    const Cost before = line.before.cost(kind);
    const Cost after = line.after.cost(kind);
    // Four standard deviations; one sampled request, or basic block, may count up to 32 times.
    const double noise = 4 * std::sqrt(2.0 * 32 * (one_in - 1) * std::max(before.used, after.used) *
                                       (kind == std::string_view(costs::lanes) ? 32 : 1));
    const double difference = std::max(0.0, std::abs(after.used - before.used) - noise);
    total += before.used;
    change += difference;
    if (difference <= largest) continue;
    largest = difference;
    place = fmt::format("{}:{}", where.first, where.second);
  }
  return change > tolerance * total ? std::optional(place) : std::nullopt;
}

// Returns how much of what the cure is meant to take away the line has.
double curable_part(const SourceLine& line, Cure cure) {
  double excess = 0;
  for (const auto& [kind, cost] : line.costs) {
    if ((cure == Cure::coalesced && kind.starts_with("global")) ||
        (cure == Cure::no_bank_conflicts && kind.starts_with("shared")) ||
        (cure == Cure::uniform_constants && kind == costs::constant_loads))
      excess += cost.used - cost.needed;
  }
  return cure == Cure::in_float ? line.cost(costs::fp64).requests : excess;
}

}  // namespace

std::optional<std::string> find_side_effect(const CountedRun& before, const CountedRun& after,
                                            std::span<const LineEdit> edits) {
  const Lines lines = pair_lines(before, after, edits);
  if (const auto place = find_changed_line(lines, costs::lanes, before.one_in))
    return fmt::format("it changes a value that steers a branch, and so how often {} runs", *place);
  for (const char* kind : memory_costs) {
    if (const auto place = find_changed_line(lines, kind, before.one_in))
      return fmt::format("it changes a value that steers the accesses at {}", *place);
  }
  if (after.stray_access && !before.stray_access)
    return fmt::format("with the change, {}", *after.stray_access);

  const auto has = [&](Cure cure) { return contains(edits, cure, &LineEdit::cure); };
  // An atomic reads what it writes, and a plain store does not. Without arithmetic, even the
  // unused parts of a vector are kept alive.
  if (!has(Cure::removed) && !has(Cure::no_global_memory) && !has(Cure::plain_store) &&
      !has(Cure::no_arithmetic) &&
      std::abs(after.footprint_bytes - before.footprint_bytes) > 0.1 * before.footprint_bytes) {
    return fmt::format("the kernel would touch {:.0f}% of the data that it does",
                       100 * after.footprint_bytes / before.footprint_bytes);
  }
  if (edits.empty() ||
      !std::ranges::all_of(edits, [&](auto& edit) { return edit.cure == edits[0].cure; }))
    return std::nullopt;
  const auto line = lines.find({edits[0].file, edits[0].line});
  if (line != lines.end() && curable_part(line->second.after, edits[0].cure) >
                                 0.5 * curable_part(line->second.before, edits[0].cure))
    return "the rewrite leaves most of that cost in place";
  return std::nullopt;
}

}  // namespace gpuexp::what_if
