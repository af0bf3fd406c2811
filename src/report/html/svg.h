// Drawing in SVG, in the look that all plots share.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace gpuexp::report {

// Safe as the text or a quoted attribute of HTML or XML.
std::string escape(std::string_view text);

struct Spot {
  double x = 0;
  double y = 0;
};

// A picture that carries its own light and dark colours and its own background, so that it is
// legible on a page of either kind. `style` names its CSS classes: see svg.cpp.
class Svg {
 public:
  // Each ink has its own colour, marker and dashes.
  static constexpr std::size_t inks = 8;
  static std::string ink(std::size_t index);

  // About how wide the text is at the usual size, in the widest of the likely fonts.
  static double width_of(std::string_view text);

  // Shortens the text in the middle if it is wider than `room`.
  void text(Spot at, std::string_view text, std::string_view style = "", double room = 1e9);
  // Wraps at spaces, and returns the y of the line after the last.
  double paragraph(Spot at, std::string_view text, std::string_view style, double room);
  void line(const std::vector<Spot>& spots, std::string_view style);
  void dots(const std::vector<Spot>& spots, std::string_view style);
  void box(Spot corner, Spot opposite, std::string_view style);
  void marker(Spot at, std::size_t index, std::string_view tip);

  std::string finish(Spot size, std::string_view title) &&;

 private:
  std::string body_;
};

}  // namespace gpuexp::report
