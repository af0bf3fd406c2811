// Defines every column that describes a row. All output formats take their columns from here.
#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "report/grid.h"
#include "results/findings.h"

namespace gpuexp::report {

struct JudgedRow {
  const results::Point& point;
  const results::Row& row;
  const results::RowJudgement& judged;
  std::string_view device;  // this and the rest are set only in records
  std::string note;
  std::string what_if;
};
JudgedRow row_at(const results::JudgedPoint& at, std::size_t row);

struct Column {
  // The groups are in display order. The user names the param, show and counter columns.
  enum class Group { param, variant, time, runs, rate, verdict, show, code, counter };

  Group group = Group::variant;
  std::string key;  // the CSV header, if the column has a `value`
  std::function<std::optional<Value>(const JudgedRow&)> value;
  std::string title;  // the displayed title, if the column has a `cell`
  std::function<Cell(const JudgedRow&)> cell;
};

// Returns the columns for these points, in the CSV's order.
std::vector<Column> columns_of(const std::vector<const results::Point*>& points);

// Returns the displayed columns of these groups, in display order.
std::vector<Column> columns_of(std::span<const results::JudgedPoint> points,
                               std::initializer_list<Column::Group> groups);

Grid grid_of(const std::vector<Column>& columns, const std::vector<JudgedRow>& rows);

Style style_of(stats::Verdict verdict);
Style style_of(Status status);

}  // namespace gpuexp::report
