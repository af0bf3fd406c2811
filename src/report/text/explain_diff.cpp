// Compares two listings, for `explain --diff`.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <span>
#include <utility>

#include "report/text/explain.h"
#include "support/text.h"

namespace gpuexp::report {
namespace {

using Keys = std::span<const std::size_t>;

// Removes the digits of names such as R4, UR6, P0, B1, L2 and %rd12, and the hint ".reuse".
std::string without_numbering(const std::string& line) {
  std::string plain;
  std::string word;
  for (const char c : replace_all(line, ".reuse", "")) {
    const bool numbered =
        word.starts_with('%') || contains(std::array{"R", "UR", "P", "UP", "B", "L"}, word);
    if (numbered && is_digit(c)) continue;
    plain += c;
    word += c;
    if (!is_alphanumeric(c) && c != '%' && c != '.') word.clear();
  }
  return plain;
}

// Returns, for each prefix of `b`, the length of its longest common subsequence with `a`.
template <class Range>
std::vector<int> common_lengths(Range a, Range b) {
  std::vector<int> row(b.size() + 1);
  for (const std::size_t key : a) {
    int diagonal = 0;
    auto cell = row.begin();
    for (const std::size_t other : b) {
      const int left = *cell++;
      diagonal = std::exchange(*cell, key == other ? diagonal + 1 : std::max(left, *cell));
    }
  }
  return row;
}

// Appends ' ', '-' or '+' for each line of the diff. Hirschberg's algorithm keeps the memory
// linear, since an unrolled kernel can have tens of thousands of lines.
void add_edits(Keys a, Keys b, std::string& edits) {
  for (; !a.empty() && !b.empty() && a[0] == b[0]; a = a.subspan(1), b = b.subspan(1)) edits += ' ';
  if (a.size() > 1 && !b.empty()) {
    const Keys top = a.first(a.size() / 2);
    const Keys bottom = a.subspan(top.size());
    std::vector<int> sums = common_lengths(top, b);
    const auto rest = common_lengths(std::views::reverse(bottom), std::views::reverse(b));
    std::transform(sums.begin(), sums.end(), rest.rbegin(), sums.begin(), std::plus());
    const std::size_t cut = std::ranges::max_element(sums) - sums.begin();
    add_edits(top, b.first(cut), edits);
    add_edits(bottom, b.subspan(cut), edits);
  } else if (const auto match = std::ranges::find_first_of(b, a); match != b.end()) {
    edits.append(match - b.begin(), '+').append(1, ' ').append(b.end() - match - 1, '+');
  } else {
    edits.append(a.size(), '-').append(b.size(), '+');
  }
}

}  // namespace

std::string diff_listings(const std::vector<std::string>& from,
                          const std::vector<std::string>& to) {
  constexpr std::size_t context = 3;
  std::map<std::string, std::size_t> known;
  const auto keys_of = [&](const std::vector<std::string>& lines) {
    return collect(lines, [&](const std::string& line) {
      return known.try_emplace(without_numbering(line), known.size()).first->second;
    });
  };
  std::string edits;
  add_edits(keys_of(from), keys_of(to), edits);

  std::string text;
  bool shown = false;
  for (std::size_t at = 0, old_line = 0, new_line = 0; at < edits.size(); ++at) {
    const std::size_t start = at - std::min(at, context);
    const auto near = std::string_view(edits).substr(start, at + context + 1 - start);
    const bool was_shown = std::exchange(shown, near.find_first_not_of(' ') != std::string::npos);
    if (shown && !was_shown) text += fmt::format("@@ -{} +{} @@\n", old_line + 1, new_line + 1);
    if (shown) text += edits[at] + (edits[at] == '-' ? from[old_line] : to[new_line]) + '\n';
    if (edits[at] != '+') ++old_line;
    if (edits[at] != '-') ++new_line;
  }
  return text;
}

}  // namespace gpuexp::report
