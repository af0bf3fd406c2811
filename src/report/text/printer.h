// Formats a report's paragraphs and tables. Every printer escapes the user's text.
#pragma once

#include <string>
#include <string_view>

#include "report/grid.h"

namespace gpuexp::report {

class Printer {
 public:
  virtual ~Printer() = default;

  // Prints a paragraph, keeping the text's own line breaks.
  void paragraph(const Cell& text, std::size_t indent = 0) { labelled({}, text, indent); }
  // Prints a paragraph with `label` in the indent of its first line.
  virtual void labelled(const Cell& label, const Cell& text, std::size_t indent) = 0;
  // Prints a table without its empty columns.
  virtual void grid(Grid grid) = 0;

  // Adds a blank line, unless the text already ends in one.
  void gap() {
    if (!text_.empty() && !text_.ends_with("\n\n")) text_ += '\n';
  }

  // Returns the text, which ends in one newline unless it is empty.
  std::string text() && {
    if (text_.ends_with("\n\n")) text_.pop_back();
    return std::move(text_);
  }

 protected:
  std::string text_;
};

struct Screen {
  bool colour = false;
  std::size_t width = 100;
};

// Wraps text at spaces. Columns that do not fit go to further blocks, which repeat the keys.
class Terminal final : public Printer {
 public:
  explicit Terminal(Screen screen = {}) : screen_(screen) {}
  void labelled(const Cell& label, const Cell& text, std::size_t indent) override;
  void grid(Grid grid) override;

 private:
  void put(std::string_view text, Style style);
  void end_line();
  void line(const std::vector<Cell>& cells, const Grid& grid,
            const std::vector<std::size_t>& columns, const std::vector<std::size_t>& widths);

  Screen screen_;
};

// Writes GitHub-flavoured Markdown. The notes under a table's line go into an extra column.
class Markdown final : public Printer {
 public:
  void labelled(const Cell& label, const Cell& text, std::size_t indent) override;
  void grid(Grid grid) override;
};

}  // namespace gpuexp::report
