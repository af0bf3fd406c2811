#include "report/records.h"

#include <map>
#include <set>

#include "report/what_ifs.h"
#include "results/screening.h"
#include "support/text.h"

namespace gpuexp::report {
namespace {

// A column that a user named gets a prefix if its name is taken.
void make_keys_differ(std::vector<Column>& columns) {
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
  for (Column& column : columns) {
    std::string key = column.key;
    // A renamed column never takes the name of a later column.
    while (
        prefixes.contains(column.group) &&
        ((key != column.key && own.contains({column.group, key})) || !taken.insert(key).second)) {
      key.insert(0, prefixes.at(column.group));
    }
    column.key = std::move(key);
  }
}

}  // namespace

std::vector<Column> columns_of_records(const results::Results& results) {
  std::vector<Column> columns =
      columns_of(collect(results.points, [](const results::Point& point) { return &point; }));
  std::erase_if(columns, [](const Column& column) { return !column.value; });
  make_keys_differ(columns);
  return columns;
}

void for_each_record(const results::Results& results,
                     const std::function<void(const JudgedRow&, const Notes&)>& visit) {
  const results::Header& header = results.header;
  const DeviceInfo& device = header.device;
  for (const results::Point& point : results.points) {
    const auto visit_row = [&](const results::Row& of, const results::RowJudgement& judged,
                               const Notes& own_notes, const std::string& what_if = {}) {
      JudgedRow row{point, of, judged,
                    device.traits.reports_gpu_time ? device.name : device.backend};
      row.what_if = what_if;
      for (const Note& note : own_notes)
        row.note += (row.note.empty() ? "" : " | ") + replace_all(note.text, "\n", " ");
      visit(row, own_notes);
    };
    const results::Judgement judgement = results::judge(point, device, header.timer);
    const std::vector<Notes> row_notes = notes(point, judgement);
    for (std::size_t i = 0; i < point.rows.size(); ++i)
      visit_row(point.rows[i], judgement.rows[i], row_notes[i]);
    for (const results::Row& row : results::screened_rows(point)) {
      visit_row(row, results::judge_screened_row(point, row, device, header.timer),
                notes_on_screened_row(point, row));
    }
    for (const results::WhatIfs& what_ifs : point.what_ifs) {
      for (const results::WhatIf& what_if : what_ifs.all) {
        const results::Gain gain = gain_of(what_if, point.margin, header.timer);
        results::Row row = what_if.row;
        results::RowJudgement judged{.contrast = gain.contrast};
        if (gain.contrast) judged.time_ns = stats::summarise(row.samples_ns, what_if.error_rate);
        if (!gain.contrast && row.status == Status::ok) row.status = Status::skipped;
        judged.ranked = gain.contrast.has_value();
        visit_row(row, judged, notes_on_what_if(what_if, gain), what_if.name());
      }
    }
  }
}

}  // namespace gpuexp::report
