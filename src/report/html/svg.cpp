#include "report/html/svg.h"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "support/text.h"

namespace gpuexp::report {
namespace {

struct SeriesStyle {
  std::string_view light;
  std::string_view dark;
  std::string_view dashes;
  std::string_view marker;  // a path around the origin
};

// The hues follow Okabe and Ito's colour-blind palette, shifted for contrast on each background.
constexpr std::array<SeriesStyle, Svg::style_count> palette{{
    {"#0068b0", "#58b2f0", "none", "M-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0"},
    {"#d05a00", "#ff9147", "7 4", "M-3.4-3.4h6.8v6.8h-6.8z"},
    {"#008a64", "#35cfa0", "1 4", "M0-5.2L5 3.6H-5z"},
    {"#b8538c", "#eb9bc9", "10 4 1 4", "M0-5.2L5.2 0L0 5.2L-5.2 0z"},
    {"#3d444d", "#d5dbe1", "3 4", "M0 5.2L5-3.6H-5z"},
    {"#a67c00", "#f0d950", "14 5", "M-4-4L4 4M4-4L-4 4"},
    {"#6b4fc8", "#ad9bff", "6 4 1 4 1 4", "M-5 0H5M0-5V5"},
    {"#1797b5", "#8fe3f0", "1 7", "M5.2 0L-3.6 5V-5z"},
}};

constexpr std::string_view shapes =
    ".plot{font:12px system-ui,-apple-system,'Segoe UI',Helvetica,Arial,sans-serif}"
    ".plot path{fill:none;stroke-linecap:round;stroke-linejoin:round}"
    ".plot .title{font-size:15px;font-weight:600}.plot .strong{font-weight:600}"
    ".plot .middle{text-anchor:middle}.plot .end{text-anchor:end}"
    ".plot .curve{stroke-width:1.8}.plot .interval{stroke-width:1.3}"
    ".plot path.marker{stroke-width:1.6;fill:currentColor;fill-opacity:.3}"
    ".plot .dots{stroke-width:4;stroke-opacity:.7}.plot .bar{fill:currentColor;fill-opacity:.75}";

// The colours are plain CSS rules, because drawing programs do not read CSS variables.
std::string colours(bool dark) {
  std::string css = fmt::format(
      ".plot .paper{{fill:{0};stroke:{3}}}.plot text{{fill:{1}}}.plot .soft{{fill:{2}}}"
      ".plot .rule{{stroke:{3}}}.plot .axis{{stroke:{2}}}.plot .pen{{stroke:{1}}}",
      dark ? "#10151c" : "#ffffff", dark ? "#e8edf2" : "#1c2128", dark ? "#9aa5b1" : "#59626d",
      dark ? "#2a323c" : "#e1e5ea");
  for (std::size_t at = 0; at < palette.size(); ++at) {
    css += fmt::format(".plot .{0}{{color:{1}}}.plot path.{0}{{stroke:{1}}}", Svg::class_of(at),
                       dark ? palette[at].dark : palette[at].light);
  }
  return css;
}

std::string style_sheet() {
  std::string css(shapes);
  for (std::size_t at = 0; at < palette.size(); ++at) {
    css += fmt::format(".plot .curve.{}{{stroke-dasharray:{}}}", Svg::class_of(at),
                       palette[at].dashes);
  }
  return css + colours(false) + "@media(prefers-color-scheme:dark){" + colours(true) + '}';
}

constexpr double character_width = 7.2;

// Cuts out the middle, since both ends tell variants apart, as in "tiled.tile=16".
std::string shortened(std::string_view text, double room) {
  const auto fitting = static_cast<std::size_t>(std::fmax(room / character_width, 3));
  if (display_width(text) <= fitting) return std::string(text);
  std::size_t head = (fitting - 1) / 3;
  std::size_t tail = text.size() - (fitting - 1 - head);
  while (head > 0 && is_continuation_byte(text[head])) --head;
  while (tail < text.size() && is_continuation_byte(text[tail])) ++tail;
  return fmt::format("{}…{}", text.substr(0, head), text.substr(tail));
}

}  // namespace

std::string escape(std::string_view text) {
  std::string safe;
  for (const char c : printable(text)) {  // XML has no way to write a control character
    safe += contains("<>&\"'", c) ? fmt::format("&#{};", int{c}) : std::string(1, c);
  }
  return safe;
}

std::string Svg::class_of(std::size_t index) { return fmt::format("ink{}", index % style_count); }

double Svg::width_of(std::string_view text) { return character_width * display_width(text); }

void Svg::text(Vec2 at, std::string_view text, std::string_view style, double room) {
  const std::string shown = shortened(text, room);
  body_ += fmt::format("<text x='{:.1f}' y='{:.1f}' class='{}'>{}{}</text>\n", at.x, at.y, style,
                       escape(shown), shown == text ? "" : "<title>" + escape(text) + "</title>");
}

double Svg::paragraph(Vec2 at, std::string_view text, std::string_view style, double room) {
  std::vector<std::string> lines;
  for (const std::string_view word : split(text, ' ')) {
    if (lines.empty() || width_of(lines.back()) + width_of(word) + character_width > room) {
      lines.emplace_back(word);
    } else {
      (lines.back() += ' ') += word;
    }
  }
  for (const std::string& words : lines) {
    this->text(at, words, style, room);
    at.y += 16;
  }
  return at.y;
}

void Svg::line(const std::vector<Vec2>& points, std::string_view style) {
  std::string path;
  for (const auto& [x, y] : points)
    path += fmt::format("{}{:.1f} {:.1f}", path.empty() ? 'M' : 'L', x, y);
  body_ += fmt::format("<path class='{}' d='{}'/>\n", style, path);
}

void Svg::dots(const std::vector<Vec2>& points, std::string_view style) {
  std::string path;
  for (const auto& [x, y] : points) path += fmt::format("M{:.1f} {:.1f}h.1", x, y);
  body_ += fmt::format("<path class='dots {}' d='{}'/>\n", style, path);
}

void Svg::box(Vec2 corner, Vec2 opposite, std::string_view style) {
  body_ += fmt::format("<rect class='{}' x='{:.1f}' y='{:.1f}' width='{:.1f}' height='{:.1f}'/>\n",
                       style, std::fmin(corner.x, opposite.x), std::fmin(corner.y, opposite.y),
                       std::abs(opposite.x - corner.x), std::abs(opposite.y - corner.y));
}

void Svg::marker(Vec2 at, std::size_t index, std::string_view tip) {
  body_ += fmt::format(
      "<path class='marker {}' transform='translate({:.1f} {:.1f})' "
      "d='{}'><title>{}</title></path>\n",
      class_of(index), at.x, at.y, palette[index % style_count].marker, escape(tip));
}

std::string Svg::finish(Vec2 size, std::string_view title) && {
  return fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' class='plot' role='img' width='{0:.0f}' "
      "height='{1:.0f}' viewBox='0 0 {0:.0f} {1:.0f}'>\n<title>{2}</title>\n<style>{3}</style>\n"
      "<rect class='paper' x='.5' y='.5' width='{4:.0f}' height='{5:.0f}' rx='8'/>\n{6}</svg>\n",
      size.x, size.y, escape(title), style_sheet(), size.x - 1, size.y - 1, body_);
}

}  // namespace gpuexp::report
