#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/ranges.h"

namespace gpuexp {

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_alphanumeric(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}
inline bool is_continuation_byte(char c) { return (static_cast<unsigned char>(c) & 0xC0) == 0x80; }

inline bool contains(std::string_view text, std::string_view s) {
  return text.find(s) != text.npos;
}
inline bool contains(std::string_view text, char c) { return text.find(c) != text.npos; }

// Returns the number of characters in UTF-8 text.
std::size_t display_width(std::string_view text);

std::string to_lower(std::string_view text);

// A name without one is probably a macro's.
inline bool has_lower_case(std::string_view text) {
  return text.find_first_of("abcdefghijklmnopqrstuvwxyz") != std::string_view::npos;
}
std::string_view trim(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
std::string replace_all(std::string text, std::string_view from, std::string_view to);

// Replaces a tab with a space, and every other control character but a newline with U+FFFD.
std::string printable(std::string_view text);

// Returns the text as one word of a shell command, with quotes only if it needs them.
std::string shell_word(std::string_view text);

// Parses a non-negative decimal integer. Any other text gives nullopt.
std::optional<int> parse_count(std::string_view text);

// Matches a shell-style pattern with `*`, `?` and `[a-z]`.
bool matches_glob(const std::string& pattern, const std::string& text);

// Sorts the candidates by their edit distance from `name`.
std::vector<std::string> nearest_first(std::string_view name, std::vector<std::string> candidates);

// Returns "; did you mean 'x'?" if a candidate is close.
std::optional<std::string> did_you_mean(std::string_view name,
                                        const std::vector<std::string>& candidates);

// Returns that question, or else "; expected one of: ...", or "" if there are no candidates.
std::string suggest(std::string_view name, const std::vector<std::string>& candidates);

// Returns text such as "1 loop" or "2 loops".
std::string counted(std::size_t count, std::string_view noun);

// Returns text such as "64 MiB" or "1.5 GiB".
std::string format_bytes(double bytes);

}  // namespace gpuexp
