#include "report/formats.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <map>
#include <set>

#include "core_types/to_string.h"
#include "report/columns.h"
#include "report/notes.h"
#include "results/screening.h"
#include "support/text.h"

namespace gpuexp::report {
namespace {

// Writes fields, each with a separator after it.
class CsvWriter {
 public:
  explicit CsvWriter(CsvStyle style) : semicolons_(style == CsvStyle::semicolon) {}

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

  // Writes the shortest digits that round-trip, with no exponent.
  void exact(double value) {
    if (!std::isfinite(value)) return put("");
    std::array<char, 400> digits;
    char* end = std::to_chars(digits.begin(), digits.end(), value, std::chars_format::fixed).ptr;
    if (semicolons_) std::replace(digits.data(), end, '.', ',');
    put({digits.data(), end});
  }

  void value(const std::optional<Value>& value) {
    if (!value) return put("");
    if (const auto* word = std::get_if<std::string>(&*value)) return text(*word);
    if (const auto* real = std::get_if<double>(&*value)) return exact(*real);
    put(to_string(*value));
  }

  void end_row() { text_.replace(text_.size() - 1, 1, "\r\n"); }
  std::string finish() && { return std::move(text_); }

 private:
  void put(std::string_view field) {
    text_ += field;
    text_ += semicolons_ ? ';' : ',';
  }

  bool semicolons_;
  std::string text_;
};

// A column that a user named gets a prefix if its name is taken.
void write_header(CsvWriter& writer, const std::vector<Column>& columns) {
  const std::map<Column::Group, std::string> prefixes{{Column::Group::param, "param_"},
                                                      {Column::Group::show, "show_"},
                                                      {Column::Group::counter, "counter_"}};
  std::set<std::string> taken;
  std::set<std::pair<Column::Group, std::string>> own;
  for (const Column& column : columns) {
    if (prefixes.contains(column.group)) {
      own.emplace(column.group, column.key);
    } else {
      taken.insert(column.key);
    }
  }
  for (const Column& column : columns) {
    std::string key = column.key;
    // A renamed column never takes the name of a later column.
    while (
        prefixes.contains(column.group) &&
        ((key != column.key && own.contains({column.group, key})) || !taken.insert(key).second)) {
      key.insert(0, prefixes.at(column.group));
    }
    writer.text(key);
  }
  writer.end_row();
}

}  // namespace

std::string csv(const results::Results& results, CsvStyle style) {
  const results::Header& header = results.header;
  std::vector<const results::Point*> points;
  points.reserve(results.points.size());
  for (const results::Point& point : results.points) points.push_back(&point);
  std::vector<Column> columns = columns_of(points);
  std::erase_if(columns, [](const Column& column) { return !column.value; });
  CsvWriter writer(style);
  write_header(writer, columns);
  for (const results::Point& point : results.points) {
    const results::Judgement judgement = results::judge(point, header.device, header.timer);
    const std::vector<Notes> row_notes = notes(point, judgement);
    const auto write = [&](const results::Row& of, const results::RowJudgement& judged,
                           const Notes& own_notes) {
      JudgedRow row{
          point, of, judged,
          header.device.traits.reports_gpu_time ? header.device.name : header.device.backend};
      for (const Note& note : own_notes) {
        row.note += (row.note.empty() ? "" : " | ") + replace_all(note.text, "\n", " ");
      }
      for (const Column& column : columns) writer.value(column.value(row));
      writer.end_row();
    };
    for (std::size_t i = 0; i < point.rows.size(); ++i)
      write(point.rows[i], judgement.rows[i], row_notes[i]);
    for (const results::Row& row : results::screened_rows(point)) {
      write(row, results::judge_screened_row(point, row, header.device, header.timer),
            notes_on_screened_row(point, row));
    }
  }
  return std::move(writer).finish();
}

}  // namespace gpuexp::report
