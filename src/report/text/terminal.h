// Text for a terminal. Whatever passes through here cannot carry a control character to it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpuexp::report {

enum class Style { plain, bold, dim, good, bad, warning };
enum class Align { left, right };

struct Cell {
  std::string text;
  Style style = Style::plain;
};

struct Column {
  std::string title;
  Align align = Align::right;
  bool minor = false;  // the first to go to a further block
};

struct Grid {
  struct Line {
    std::vector<Cell> cells;  // as `columns`; those left off are empty
    std::vector<Cell> below;  // paragraphs under it
  };

  std::vector<Column> columns;
  std::vector<Line> lines;
  std::size_t key_columns = 1;  // the first few, which say what a line is about
};

class Terminal {
 public:
  static constexpr std::size_t width = 100;

  explicit Terminal(bool colour) : colour_(colour) {}

  // Wraps at spaces, and keeps the text's own line breaks.
  void paragraph(const Cell& text, std::size_t indent = 0);
  // As `paragraph`, with `label` in the indent of the first line.
  void labelled(const Cell& label, const Cell& text, std::size_t indent);
  // Leaves out empty columns. Those that do not fit go to further blocks, which repeat the keys.
  void grid(Grid grid);
  // One blank line, however often it is asked for.
  void gap();

  // Ends in one newline, unless it is empty.
  std::string text() &&;

 private:
  void put(std::string_view text, Style style);
  void end_line();
  void line(const std::vector<Cell>& cells, const Grid& grid,
            const std::vector<std::size_t>& columns, const std::vector<std::size_t>& widths);

  bool colour_;
  std::string text_;
};

}  // namespace gpuexp::report
