
#include "report/text/printer.h"
#include "support/text.h"

namespace gpuexp::report {
namespace {

// Escapes text so that it stays on one line and starts no Markdown markup.
std::string as_markdown(std::string_view raw) {
  const std::string text = printable(trim(raw));
  const auto in_word = [&](std::size_t i) { return i < text.size() && is_alphanumeric(text[i]); };
  const std::size_t list_mark = text.find_first_not_of("0123456789");
  std::string escaped;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto is_among = [&](std::string_view marks) { return contains(marks, text[i]); };
    if (is_among("\\`*[]|~#$") || (is_among("_") && !(in_word(i - 1) && in_word(i + 1))) ||
        (i == list_mark && is_among("-+=.)") && !in_word(i + 1))) {
      escaped += '\\';
    }
    escaped += is_among("&")    ? "&amp;"
               : is_among("<")  ? "&lt;"
               : is_among(">")  ? "&gt;"
               : is_among("\n") ? "<br>"
                                : text.substr(i, 1);
  }
  return escaped;
}

std::string styled(const Cell& cell) {
  const std::string text = as_markdown(cell.text);
  const bool strong = cell.style == Style::bold || cell.style == Style::bad;
  return strong && !text.empty() ? "**" + text + "**" : text;
}

}  // namespace

void Markdown::labelled(const Cell& label, const Cell& text, std::size_t indent) {
  gap();
  if (!label.text.empty()) text_ += styled({label.text, Style::bold}) + ' ';
  if (label.text.empty() && indent > 2) text_ += "- ";
  text_ += styled(text) + '\n';
}

void Markdown::grid(Grid grid) {
  for (Grid::Line& line : grid.lines) {
    line.cells.resize(grid.columns.size());
    line.cells.push_back({join(collect(line.below, &Cell::text), "\n")});
  }
  grid.columns.push_back({"notes", Align::left});
  grid.drop_empty_columns();
  gap();
  for (const Grid::Column& column : grid.columns) text_ += "| " + as_markdown(column.title) + ' ';
  text_ += "|\n";
  for (const Grid::Column& column : grid.columns)
    text_ += column.align == Align::left ? "| --- " : "| ---: ";
  text_ += "|\n";
  for (const Grid::Line& line : grid.lines) {
    for (const Cell& cell : line.cells) text_ += "| " + styled(cell) + ' ';
    text_ += "|\n";
  }
}

}  // namespace gpuexp::report
