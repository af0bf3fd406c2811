// Draws SVG in the style that all plots share.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace gpuexp::report {

// Escapes text for use as content or as a quoted attribute in HTML or XML.
std::string escape(std::string_view text);

struct Vec2 {
  double x = 0;
  double y = 0;
};

// An image with its own background and light and dark colours, so that it is legible on any page.
// Each `style` argument names CSS classes from svg.cpp.
class Svg {
 public:
  // Each series style has its own colour, marker and dash pattern.
  static constexpr std::size_t style_count = 8;
  static std::string class_of(std::size_t index);

  // Estimates the text's width at the default size, in the widest of the likely fonts.
  static double width_of(std::string_view text);

  // Shortens the text in the middle if it is wider than `room`.
  void text(Vec2 at, std::string_view text, std::string_view style = "", double room = 1e9);
  // Wraps at spaces, and returns the y of the line after the last.
  double paragraph(Vec2 at, std::string_view text, std::string_view style, double room);
  void line(const std::vector<Vec2>& points, std::string_view style);
  void dots(const std::vector<Vec2>& points, std::string_view style);
  void box(Vec2 corner, Vec2 opposite, std::string_view style);
  void marker(Vec2 at, std::size_t index, std::string_view tip);

  std::string finish(Vec2 size, std::string_view title) &&;

 private:
  std::string body_;
};

}  // namespace gpuexp::report
