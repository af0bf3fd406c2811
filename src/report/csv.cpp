#include "report/csv.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <set>
#include <unordered_set>

#include "report/notes.h"
#include "report/phrases.h"
#include "report/sweep.h"
#include "support/text.h"
#include "values/words.h"

namespace gpuexp::report {
namespace {

using results::Point;
using results::Row;
using results::RowJudgement;
using Names = std::vector<std::string>;

constexpr std::array leading_columns{"experiment", "variant"};
// clang-format off
constexpr std::array fixed_columns{
    "status", "device",
    "median_us", "median_low_us", "median_high_us", "mean_us", "stddev_us", "min_us", "max_us",
    "samples", "verdict", "speedup", "speedup_low", "speedup_high", "margin_pct", "best",
    "gb_per_s", "gflop_per_s", "items_per_s", "pct_of_peak",
    "launch_grid", "launch_block", "launch_shared_bytes", "registers", "note"};
// clang-format on

// Writes fields, each with a separator after it.
class Sheet {
 public:
  explicit Sheet(CsvStyle style) : semicolons_(style == CsvStyle::semicolon) {}

  void text(std::string_view raw) {
    std::string field = printable(raw);
    // A spreadsheet would run these as formulas.
    const std::size_t start = field.find_first_not_of(" \n");
    if (start != std::string::npos && field.find_first_of("=+-@", start) == start) {
      field.insert(field.begin(), '\'');
    }
    const bool quote = field.find_first_of(",;\"\n") != std::string::npos;
    put(quote ? '"' + replace_all(std::move(field), "\"", "\"\"") + '"' : field);
  }

  // In full, and with no exponent.
  void exact(double value) {
    if (!std::isfinite(value)) return blank();
    std::array<char, 400> digits;
    char* end = std::to_chars(digits.begin(), digits.end(), value, std::chars_format::fixed).ptr;
    if (semicolons_) std::replace(digits.data(), end, '.', ',');
    put({digits.data(), end});
  }

  // `value / unit`, without the noise that arithmetic leaves in the last digits.
  void number(const std::optional<double>& value, double unit = 1) {
    const double scaled = value.value_or(NAN) / unit;
    const double scale = std::pow(10, 8 - std::floor(std::log10(std::abs(scaled))));
    exact(scale > 1 && scale < 1e22 ? std::round(scaled * scale) / scale : std::round(scaled));
  }

  void value(const Value* value) {
    if (value == nullptr) return blank();
    if (const auto* word = std::get_if<std::string>(value)) return text(*word);
    if (const auto* real = std::get_if<double>(value)) return exact(*real);
    put(to_string(*value));
  }

  void blank(std::size_t count = 1) { text_.append(count, semicolons_ ? ';' : ','); }
  void end_row() { text_.replace(text_.size() - 1, 1, "\r\n"); }
  std::string contents() && { return std::move(text_); }

 private:
  void put(std::string_view field) {
    text_ += field;
    blank();
  }

  bool semicolons_;
  std::string text_;
};

// The columns that users named, each kind in order of appearance.
struct OwnColumns {
  Names params;
  Names shows;
  Names counters;

  explicit OwnColumns(const results::Results& results) {
    std::set<std::pair<const Names*, std::string_view>> seen;
    const auto add = [&](Names& names, const auto& entries) {
      for (const auto& [name, value] : entries) {
        if (seen.insert({&names, name}).second) names.push_back(name);
      }
    };
    for (const Point& point : results.points) {
      add(params, point.params);
      for (const Row& row : point.rows) {
        add(params, row.params);
        add(shows, row.shows);
        add(counters, row.counters);
      }
    }
  }
};

void write_header(Sheet& sheet, const OwnColumns& own) {
  std::unordered_set<std::string> taken(fixed_columns.begin(), fixed_columns.end());
  taken.insert(leading_columns.begin(), leading_columns.end());
  const auto write_unique = [&](const Names& names, const char* prefix) {
    for (const std::string& name : names) {
      std::string title = name;
      // A renamed column never takes the name of a later one.
      while ((title != name && std::ranges::count(names, title) > 0) ||
             !taken.insert(title).second) {
        title.insert(0, prefix);
      }
      sheet.text(title);
    }
  };
  for (const char* title : leading_columns) sheet.text(title);
  write_unique(own.params, "param_");
  for (const char* title : fixed_columns) sheet.text(title);
  write_unique(own.shows, "show_");
  write_unique(own.counters, "counter_");
  sheet.end_row();
}

void write_judgement(Sheet& sheet, const RowJudgement& judged, bool on_gpu) {
  if (const auto& time = judged.time_ns) {
    for (const double ns : {time->median.value, time->median.low, time->median.high, time->mean,
                            time->stddev, time->min, time->max}) {
      sheet.number(ns, 1e3);
    }
    sheet.exact(static_cast<double>(time->count));
  } else {
    sheet.blank(8);
  }
  sheet.text(verdict_word(judged));
  if (const auto& contrast = judged.contrast) {
    const stats::Estimate& speedup = contrast->speedup;
    for (const double value : {speedup.value, speedup.low, speedup.high, 100 * contrast->margin}) {
      sheet.number(value);
    }
  } else {
    sheet.blank(4);
  }
  sheet.text(!on_gpu || !judged.time_ns ? "" : judged.best ? "1" : "0");
  sheet.number(judged.rates.bytes_per_s, 1e9);
  sheet.number(judged.rates.flops_per_s, 1e9);
  sheet.number(judged.rates.items_per_s);
  sheet.number(judged.rates.share_of_peak, 0.01);
}

// Of several steps: the first one's launch, and the most registers.
void write_launch(Sheet& sheet, const Row& row) {
  if (row.kernels.empty()) return sheet.blank(4);
  const Launch& launch = row.kernels[0].launch;
  sheet.text(to_string(launch.grid));
  sheet.text(to_string(launch.block));
  sheet.exact(static_cast<double>(launch.shared_bytes));
  std::optional<double> registers;
  for (const results::Kernel& kernel : row.kernels) {
    if (kernel.code) registers = std::max<double>(registers.value_or(0), kernel.code->registers);
  }
  sheet.number(registers);
}

void write_figures(Sheet& sheet, const Names& names, const results::Figures& figures) {
  for (const std::string& name : names) {
    const auto found = std::ranges::find(figures, name, &results::Figures::value_type::first);
    sheet.exact(found == figures.end() ? NAN : found->second);
  }
}

}  // namespace

std::string csv(const results::Results& results, CsvStyle style) {
  const results::Header& header = results.header;
  const bool on_gpu = header.device.kind != DeviceKind::cpu;
  const OwnColumns own(results);
  Sheet sheet(style);
  write_header(sheet, own);
  for (const Point& point : results.points) {
    const results::Judgement judgement = results::judge(point, header.device, header.timer);
    const std::vector<Names> row_notes = notes(point, judgement);
    for (std::size_t i = 0; i < point.rows.size(); ++i) {
      const Row& row = point.rows[i];
      sheet.text(point.experiment);
      sheet.text(row.name);
      for (const std::string& name : own.params) {
        const Value* value = value_of(row.params, name);
        sheet.value(value != nullptr ? value : value_of(point.params, name));
      }
      sheet.text(name_of(row.status));
      sheet.text(on_gpu ? header.device.name : "cpu");
      write_judgement(sheet, judgement.rows[i], on_gpu);
      write_launch(sheet, row);
      sheet.text(replace_all(join(row_notes[i], " | "), "\n", " "));
      write_figures(sheet, own.shows, row.shows);
      write_figures(sheet, own.counters, row.counters);
      sheet.end_row();
    }
  }
  return std::move(sheet).contents();
}

}  // namespace gpuexp::report
