#include "support/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <numeric>

namespace gpuexp {
namespace {

// Returns the Levenshtein distance of the first 100 characters, ignoring letter case. Two swapped
// letters, where nothing else differs, count as one edit.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  const std::string a = to_lower(from.substr(0, 100));
  const std::string b = to_lower(to.substr(0, 100));
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (c == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back() == 2 && std::ranges::is_permutation(a, b) ? 1 : row.back();
}

// Returns the length in bytes of the control character that `text` starts with, or 0.
std::size_t control_bytes(std::string_view text) {
  const auto byte = static_cast<unsigned char>(text[0]);
  if (byte < 0x80) return (byte < ' ' && byte != '\n') || byte == 0x7F ? 1 : 0;
  const auto within = [&](std::string_view first, std::string_view last) {
    const std::string_view start = text.substr(0, first.size());
    return start >= first && start <= last;
  };
  if (within("\xC2\x80", "\xC2\x9F")) return 2;
  // Unicode's bidirectional controls count too, because they reorder the text around them.
  return within("\xE2\x80\xAA", "\xE2\x80\xAE") || within("\xE2\x81\xA6", "\xE2\x81\xA9") ? 3 : 0;
}

}  // namespace

std::size_t display_width(std::string_view text) {
  return text.size() - std::ranges::count_if(text, is_continuation_byte);
}

std::string to_lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return fmt::format("{}", fmt::join(parts, separator));
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string shell_word(std::string_view text) {
  if (!text.empty() && text.find_first_of(" \t\n\"'\\$`&|;<>()[]{}*?!#~") == text.npos)
    return std::string(text);
  return '\'' + replace_all(std::string(text), "'", "'\\''") + '\'';
}

std::string printable(std::string_view text) {
  std::string clean;
  while (!text.empty()) {
    const std::size_t control = control_bytes(text);
    if (control == 0) {
      clean += text[0];
    } else if (!text.starts_with("\r\n")) {
      clean += text[0] == '\t' ? " " : "\uFFFD";
    }
    text.remove_prefix(std::max<std::size_t>(control, 1));
  }
  return clean;
}

std::optional<int> parse_count(std::string_view text) {
  int count = -1;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  return end == text.end() && count >= 0 ? std::optional(count) : std::nullopt;
}

bool matches_glob(const std::string& pattern, const std::string& text) {
  return pattern == text || fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

std::vector<std::string> nearest_first(std::string_view name, std::vector<std::string> candidates) {
  std::ranges::stable_sort(candidates, {}, [&](const auto& c) { return edit_distance(name, c); });
  return candidates;
}

std::optional<std::string> did_you_mean(std::string_view name,
                                        const std::vector<std::string>& candidates) {
  const auto distance = [&](const std::string& c) { return edit_distance(name, c); };
  const auto nearest = std::ranges::min_element(candidates, {}, distance);
  if (nearest == candidates.end() || distance(*nearest) > (name.size() + 2) / 3)
    return std::nullopt;
  return fmt::format("; did you mean '{}'?", *nearest);
}

std::string suggest(std::string_view name, const std::vector<std::string>& candidates) {
  constexpr std::size_t max_listed = 40;
  if (candidates.empty()) return {};
  if (const auto question = did_you_mean(name, candidates)) return *question;
  std::vector<std::string> listed;
  for (const std::string& candidate : candidates) {
    if (listed.size() <= max_listed && !contains(listed, candidate)) listed.push_back(candidate);
  }
  if (listed.size() > max_listed) listed.back() = "...";
  return "; expected one of: " + join(listed, ", ");
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string format_bytes(double bytes) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  std::size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < units.size(); bytes /= 1024) ++unit;
  return fmt::format("{:.{}g} {}", bytes, bytes < 999.5 ? 3 : 4, units[unit]);
}

}  // namespace gpuexp
