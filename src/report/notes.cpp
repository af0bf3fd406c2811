#include "report/notes.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "core_types/to_string.h"
#include "report/numbers.h"
#include "report/phrases.h"
#include "report/waste.h"
#include "results/screening.h"
#include "support/text.h"

namespace gpuexp::report {
namespace {

using results::Judgement;
using results::Point;
using results::Row;
using Kind = Note::Kind;

void add(Notes& found, Kind kind, std::string_view code, std::string text) {
  found.push_back({kind, std::move(text), code});
}

// Says what differs between two rows that have the same code but different `run_key`s.
std::string_view other_difference(const Row& a, const Row& b) {
  const auto differ = [&](auto member) {
    return !std::ranges::equal(a.kernels, b.kernels, {}, member, member);
  };
  const bool has_host_code = !a.host_code.empty() || !b.host_code.empty();
  const bool launch_differs = differ(&KernelInfo::launch);
  if (!has_host_code && differ(&KernelInfo::arguments))
    return launch_differs ? "the launch and the arguments differ" : "the arguments differ";
  if (launch_differs) return "the launch differs";
  if (a.cache != b.cache) return "the cache differs";
  return has_host_code ? "host code may run it differently"
                       : "its program may launch it differently";
}

// Finds, for each row in turn, an earlier row with the same machine code, preferring its baseline.
class IdenticalCodeFinder {
 public:
  std::string note(const Row& row, const Row* baseline) {
    const std::string code = code_key(row);
    if (code.empty()) return {};
    const std::string run = run_key(row);
    const Row* by_code = first_.emplace(code, &row).first->second;
    const Row* by_run = run.empty() ? &row : first_.emplace(run, &row).first->second;
    if (baseline != nullptr && code_key(*baseline) == code) {
      by_code = baseline;
      if (!run.empty() && run_key(*baseline) == run) by_run = baseline;
    }
    // A family is expected to launch one kernel in many ways, so that is reported only once.
    const bool is_unreported = row.family.empty() || reported_.emplace(row.family, code).second;
    if (by_run != &row) return fmt::format("identical machine code to {}", by_run->name);
    if (by_code == &row || !is_unreported) return {};
    return fmt::format("identical machine code to {}, but {}", by_code->name,
                       other_difference(row, *by_code));
  }

 private:
  std::unordered_map<std::string, const Row*> first_;
  std::set<std::pair<std::string, std::string>> reported_;
};

void add_removed(const Row& row, Notes& found) {
  for (const KernelInfo& kernel : row.kernels) {
    if (!kernel.code || !kernel.code->removed) continue;
    add(found, Kind::check, "removed",
        fmt::format(
            "removed: the compiler left nothing with an effect{}; to time its work, store a result",
            row.kernels.size() > 1 ? " in " + kernel.name : ""));
  }
}

void add_inspection(const results::Inspection& inspection, bool is_priced, Notes& found) {
  constexpr std::size_t max_named = 3;
  std::vector<Waste> wastes = wastes_in(inspection);
  wastes.resize(std::min(wastes.size(), max_named));
  for (const Waste& waste : wastes) {
    add(found, Kind::waste, "waste",
        fmt::format("{}:{}: {}", waste.line->file, waste.line->number, waste.what));
  }
  for (const std::string& gap : inspection.gaps)
    add(found, Kind::check, "not_inspected", "not inspected: " + gap);
  if (inspection.seeds > 0 && inspection.gaps.empty()) {
    add(found, Kind::waste, "inspected",
        fmt::format("inspected: {}no stray access, and no race under random delays",
                    wastes.empty() ? "no wasteful line, " : ""));
  }
  if (!inspection.lines.empty() && !is_priced) {
    add(found, Kind::waste, "try_what_if",
        "counts do not show what a fix would gain; --what-if measures that");
  }
  if (inspection.gave_bytes)
    add(found, Kind::waste, "bytes_counted",
        "its GB/s comes from counted bytes: what it reads of the buffers, plus what it writes");
}

void add_work_differences(const Row& row, const Row& baseline, Notes& found) {
  const bool is_counted = row.inspection && row.inspection->gave_bytes;
  for (const auto& [name, member] : {std::pair{"bytes", &Work::bytes}, {"items", &Work::items}}) {
    const std::optional<double>& own = row.work.*member;
    const std::optional<double>& other = baseline.work.*member;
    if (!own || !other || own == other || (member == &Work::bytes && is_counted)) continue;
    add(found, Kind::comparison, "work_differs",
        fmt::format("its `{}` differ from the baseline's ({}x as many): the verdict is on time, so "
                    "see the rate",
                    name, format_number(*own / *other)));
  }
  if (row.cache != baseline.cache) {
    add(found, Kind::comparison, "cache_differs",
        fmt::format("it is timed with `cache: {}`, and the baseline with `cache: {}`",
                    name_of(row.cache), name_of(baseline.cache)));
  }
}

std::string price_of(const Row& fastest, const Row& accurate, const stats::Contrast& contrast) {
  const double error = fastest.accuracy->relative_error;
  const double least = accurate.accuracy->relative_error;
  const double factor = error / least;
  return fmt::format(
      "{} {}, at {}",
      contrast.verdict == stats::Verdict::faster ? describe_briefly(contrast) + " than"
                                                 : "not shown to be faster than",
      accurate.name,
      factor < 1e4
          ? fmt::format("{:.0f} times the error", factor)
          : fmt::format("an error of {} against {}", format_error(error), format_error(least)));
}

void add_doubts(const results::Doubts& doubts, Notes& found) {
  const auto add_if = [&](bool applies, const char* code, const char* text) {
    if (applies) add(found, Kind::timing, code, text);
  };
  add_if(doubts.at_launch_floor, "launch_floor",
         "at the launch floor: this is mostly the cost of a launch; give it more work");
  add_if(doubts.above_peak, "above_memory_peak",
         "its GB/s is above the memory's peak: a cache serves it, or `bytes` is too large; use "
         "more data, or correct `bytes`");
  add_if(doubts.above_flops_peak, "above_flops_peak",
         "above the peak FLOP/s: it does fewer operations than `flops` says; check that figure");
  add_if(doubts.outliers > 0, "outliers",
         "many samples are far outliers: see whether another process is on the GPU");
}

void add_conditions(const Point& point, const Row& row, bool clock_moved, Notes& found) {
  if (row.runs_overlap) {
    add(found, Kind::timing, "runs_overlap",
        "its runs overlap through dependent launch, so this is the time from one run to the next; "
        "`cache: warm` times one run alone");
  }
  if (row.sustained_clock_mhz) {
    return add(found, Kind::timing, "power_limit",
               fmt::format("at the power limit: the GPU slowed to {:.0f} MHz, so this is a "
                           "sustained time; `cache: warm` times a rested GPU",
                           10 * std::round(*row.sustained_clock_mhz / 10)));
  }
  if (point.rested && row.cache != Cache::loop) {
    add(found, Kind::timing, "rested",
        "the SM clock fell, as it does at the power limit, so the GPU rested before each sample; "
        "`cache: loop` gives sustained times");
  }
  if (!clock_moved) return;
  const auto [low, high] = std::ranges::minmax(point.clocks_mhz);
  add(found, Kind::timing, "clock_moved",
      fmt::format("the SM clock moved between {:.0f} and {:.0f} MHz, which can change the times "
                  "and their ratios; power, temperature or waking from idle can do that, so let "
                  "the GPU settle or raise `warmup`",
                  low, high));
}

Notes own_notes(const Point& point, const Row& row) {
  Notes found;
  if (!trim(row.reason).empty()) {
    add(found, row.status == Status::compile_error ? Kind::compiler : Kind::failure,
        name_of(row.status), std::string(trim(row.reason)));
  }
  if (row.status == Status::ok && !row.checked && !point.reference_failed &&
      !row.own_check_failed && row.weak.empty()) {
    const Row* baseline = point.row_named(point.baseline);
    // A reference would not help a row whose rules say `skip`.
    const std::string advice = fmt::format("; {} a reference, as in `reference: {{cpu: FUNCTION}}`",
                                           baseline != nullptr && is_failure(baseline->status)
                                               ? "fix the baseline, " + baseline->name + ", or add"
                                               : "add");
    add(found, Kind::check, "unchecked",
        "unchecked: no reference or rival confirms its output" + (row.needs_check ? advice : ""));
  }
  if (!row.weak.empty()) add(found, Kind::check, "weak_check", "weak check: " + row.weak);
  for (const std::string& text : row.notes) add(found, Kind::check, "remark", text);
  if (is_time_sliced(row)) {
    add(found, Kind::timing, "time_sliced",
        fmt::format("no verdict: the GPU was time-sliced with {}, so this time is too long; run it "
                    "again when the GPU is free",
                    row.time_sliced_by));
  }
  add_removed(row, found);
  if (row.inspection) add_inspection(*row.inspection, !point.what_ifs.empty(), found);
  return found;
}

}  // namespace

Notes notes_on_screened_row(const Point& point, const Row& row) {
  Notes found = own_notes(point, row);
  if (row.status != Status::ok || !row.screening) return found;
  add(found, Kind::timing, "screened",
      row.screening->dropped
          ? fmt::format("screening dropped it as too slow after {}, and checked it once",
                        counted(row.samples_ns.size(), "round"))
          : "it was timed only in screening, apart from the baseline; to compare it closely, make "
            "it a variant");
  if (row.screening->direct)
    add(found, Kind::timing, "timed_directly", "timed directly, with the host's time");
  return found;
}

bool same_code(const Row& a, const Row& b) {
  const std::string key = code_key(a);
  return !key.empty() && key == code_key(b);
}

std::vector<Notes> notes(const Point& point, const Judgement& judgement) {
  std::vector<Notes> all(point.rows.size());
  IdenticalCodeFinder identical_code;
  const bool screening_was_sliced =
      std::ranges::any_of(screened_rows(point), results::is_time_sliced);
  for (std::size_t i = 0; i < all.size(); ++i) {  // baselines go first, so the note is on the rival
    if (judgement.rows[i].is_baseline) identical_code.note(point.rows[i], nullptr);
  }
  for (std::size_t i = 0; i < all.size(); ++i) {
    const Row& row = point.rows[i];
    const results::RowJudgement& judged = judgement.rows[i];
    const Row* baseline = judged.baseline ? &point.rows[*judged.baseline] : nullptr;
    Notes& found = all[i] = own_notes(point, row);
    if (!judged.is_baseline) {
      if (std::string note = identical_code.note(row, baseline); !note.empty())
        add(found, Kind::code, "identical_code", note);
    }
    if (const auto& accurate = judgement.most_accurate; accurate && judgement.fastest == i)
      add(found, Kind::comparison, "less_accurate",
          price_of(row, point.rows[accurate->row], accurate->contrast));
    if (baseline != nullptr) add_work_differences(row, *baseline, found);
    if (!point.direct.empty() && judged.time_ns) {
      add(found, Kind::timing, "timed_directly",
          "timed directly, with the host's time and the cost of launching, and not in a CUDA "
          "graph, because " +
              point.direct);
    }
    add_doubts(judged.doubts, found);
    if (judged.ranked) add_conditions(point, row, judgement.clock_moved, found);
    if (judged.best && screening_was_sliced) {
      add(found, Kind::timing, "screening_time_sliced",
          "another process cut into the screening, so a faster member may have been missed; "
          "--resume times those members again");
    }
  }
  return all;
}

}  // namespace gpuexp::report
