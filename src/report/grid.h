// A table to display, independent of the output format.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

namespace gpuexp::report {

enum class Style { plain, bold, dim, good, bad, warning };
enum class Align { left, right };

struct Cell {
  std::string text;
  Style style = Style::plain;
  bool verbatim = false;  // the text is never wrapped
};

struct Grid {
  struct Column {
    std::string title;
    Align align = Align::right;
    bool minor = false;  // moves to a further block first if the table is too wide
  };
  struct Line {
    std::vector<Cell> cells;  // one per column; missing cells at the end are empty
    std::vector<Cell> below;  // paragraphs printed under the line
  };

  std::vector<Column> columns;
  std::vector<Line> lines;
  std::size_t key_columns = 1;  // the leading columns, which identify a line

  // Pads each line with empty cells, and removes the non-key columns that are empty in every line.
  void drop_empty_columns() {
    for (Line& line : lines) line.cells.resize(columns.size());
    for (auto c = std::ssize(columns) - 1; c >= static_cast<std::ptrdiff_t>(key_columns); --c) {
      if (std::ranges::any_of(lines, [&](auto& line) { return !line.cells[c].text.empty(); }))
        continue;
      columns.erase(columns.begin() + c);
      for (Line& line : lines) line.cells.erase(line.cells.begin() + c);
    }
  }
};

}  // namespace gpuexp::report
