#include "report/text/printer.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "support/text.h"

namespace gpuexp::report {
namespace {

constexpr std::size_t gutter = 2;  // the spaces before each column
constexpr std::size_t max_key_width = 44;
constexpr std::size_t below_indent = 6;

std::string one_line(std::string_view text) { return replace_all(printable(text), "\n", " "); }

// Returns the first `count` characters of UTF-8 text.
std::string_view start_of(std::string_view text, std::size_t count) {
  std::size_t end = 0;
  while (end < text.size() && (is_continuation_byte(text[end]) || count-- > 0)) ++end;
  return text.substr(0, end);
}

// Removes and returns the start of `rest` that fits in `room` columns, breaking at a space.
std::string_view take_line(std::string_view& rest, std::size_t room) {
  std::string_view line = start_of(rest, room);
  if (line.size() < rest.size()) {
    const std::size_t space = rest.rfind(' ', line.size());
    if (space != std::string_view::npos && space > 0) line = rest.substr(0, space);
  }
  rest.remove_prefix(line.size());
  rest.remove_prefix(std::min(rest.find_first_not_of(' '), rest.size()));
  return line;
}

// Makes every cell printable, and returns each column's width.
std::vector<std::size_t> measure_columns(Grid& grid) {
  std::vector<std::size_t> widths(grid.columns.size());
  for (Grid::Line& line : grid.lines) {
    for (std::size_t c = 0; c < widths.size(); ++c) {
      line.cells[c].text = one_line(line.cells[c].text);
      widths[c] = std::max(widths[c], display_width(line.cells[c].text));
    }
  }
  for (std::size_t c = 0; c < widths.size(); ++c) {
    grid.columns[c].title = one_line(grid.columns[c].title);
    widths[c] = std::max(widths[c], display_width(grid.columns[c].title));
  }
  return widths;
}

// Turns several key columns into one that reads "a = 1, b = 2".
void merge_keys(Grid& grid) {
  const auto keys = static_cast<std::ptrdiff_t>(grid.key_columns);
  for (Grid::Line& line : grid.lines) {
    std::vector<std::string> parts;
    parts.reserve(grid.key_columns);
    for (std::size_t c = 0; c < grid.key_columns; ++c) {
      parts.push_back(grid.columns[c].title + " = " + line.cells[c].text);
    }
    line.cells.erase(line.cells.begin() + 1, line.cells.begin() + keys);
    line.cells[0].text = join(parts, ", ");
  }
  grid.columns.erase(grid.columns.begin() + 1, grid.columns.begin() + keys);
  grid.columns[0] = {"", Align::left};
  grid.key_columns = 1;
}

// Removes and returns the leading columns of `pending` that fit in `room`.
std::vector<std::size_t> take_block(std::vector<std::size_t>& pending,
                                    const std::vector<std::size_t>& widths, std::size_t room) {
  auto end = pending.begin();
  for (; end != pending.end() && gutter + widths[*end] <= room; ++end)
    room -= gutter + widths[*end];
  std::vector<std::size_t> block(pending.begin(), end);
  pending.erase(pending.begin(), end);
  return block;
}

}  // namespace

void Terminal::put(std::string_view text, Style style) {
  constexpr std::array codes{"", "1", "2", "32", "31", "33"};
  if (screen_.colour && style != Style::plain && !text.empty()) {
    text_ += fmt::format("\x1b[{}m{}\x1b[0m", codes.at(static_cast<int>(style)), text);
  } else {
    text_ += text;
  }
}

void Terminal::end_line() {
  text_.erase(text_.find_last_not_of(' ') + 1);
  text_ += '\n';
}

void Terminal::labelled(const Cell& label, const Cell& text, std::size_t indent) {
  const std::string clean_label = one_line(label.text);
  put(clean_label, label.style);
  std::size_t column = display_width(clean_label);
  const std::string clean = printable(text.text);
  for (std::string_view rest : split(clean, '\n')) {
    do {
      text_.append(indent - std::min(column, indent), ' ');
      const std::size_t room =
          screen_.width - std::min(std::max(column, indent), screen_.width - 1);
      put(take_line(rest, text.verbatim ? rest.size() : room), text.style);
      end_line();
      column = 0;
    } while (!rest.empty());
  }
}

void Terminal::line(const std::vector<Cell>& cells, const Grid& grid,
                    const std::vector<std::size_t>& columns,
                    const std::vector<std::size_t>& widths) {
  for (const std::size_t c : columns) {
    std::string text = cells[c].text;
    if (display_width(text) > widths[c]) {
      if (c == 0) paragraph(cells[c], gutter);  // a long key gets its own line
      text = c == 0 ? "" : std::string(start_of(text, widths[c] - 1)) + "…";
    }
    const std::size_t padding = widths[c] - display_width(text);
    const bool left = grid.columns[c].align == Align::left;
    text_.append(gutter + (left ? 0 : padding), ' ');
    put(text, cells[c].style);
    text_.append(left ? padding : 0, ' ');
  }
  end_line();
}

void Terminal::grid(Grid grid) {
  grid.drop_empty_columns();
  std::vector<std::size_t> widths = measure_columns(grid);
  const auto key_width = [&] {
    return std::accumulate(widths.begin(),
                           widths.begin() + static_cast<std::ptrdiff_t>(grid.key_columns),
                           gutter * grid.key_columns);
  };
  if (grid.key_columns > 1 && key_width() > screen_.width * 2 / 3) {
    merge_keys(grid);
    widths = measure_columns(grid);
  }
  if (grid.key_columns == 1) widths[0] = std::min(widths[0], max_key_width);
  const std::size_t room = screen_.width - key_width();

  std::vector<std::size_t> pending;
  std::vector<Cell> titles;
  for (std::size_t c = 0; c < widths.size(); ++c) {
    titles.push_back({grid.columns[c].title, Style::dim});
    if (c < grid.key_columns) continue;
    widths[c] = std::min(widths[c], room - gutter);
    pending.push_back(c);
  }
  std::ranges::stable_partition(pending, [&](std::size_t c) { return !grid.columns[c].minor; });
  for (bool first = true; !pending.empty(); first = false) {
    std::vector<std::size_t> columns = take_block(pending, widths, room);
    for (std::size_t c = 0; c < grid.key_columns; ++c) columns.push_back(c);
    std::ranges::sort(columns);
    if (!first) gap();
    line(titles, grid, columns, widths);
    for (const Grid::Line& each : grid.lines) {
      line(each.cells, grid, columns, widths);
      if (!first) continue;
      for (const Cell& text : each.below) paragraph(text, below_indent);
    }
  }
}

}  // namespace gpuexp::report
