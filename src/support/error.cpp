#include "support/error.h"

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "support/text.h"

namespace gpuexp {
namespace {

// Returns the source line with a caret under the column. A long line is cut around the column.
std::string excerpt(const Position& at) {
  constexpr std::size_t window_bytes = 160;
  const auto lines = split(at.document->text, '\n');
  if (at.line < 1 || static_cast<std::size_t>(at.line) > lines.size()) return {};
  std::string_view line = lines[at.line - 1];
  if (line.ends_with('\r')) line.remove_suffix(1);
  const auto column = std::min<std::size_t>(std::max(at.column, 1) - 1, line.size());
  const auto boundary = [&](std::size_t i) {
    while (i < line.size() && is_continuation_byte(line[i])) ++i;
    return i;
  };
  const std::size_t start = column > window_bytes ? boundary(column - window_bytes / 2) : 0;
  std::string shown(line.substr(start, boundary(start + window_bytes) - start));
  std::ranges::replace_if(shown, [](unsigned char c) { return c < ' '; }, ' ');
  const std::string indent(display_width(line.substr(start, column - start)), ' ');
  return fmt::format("\n  {}\n  {}^", shown, indent);
}

std::string located(const Position& at, std::string_view message) {
  if (!at.document) return std::string(message);
  const std::size_t first_end = std::min(message.find('\n'), message.size());
  return fmt::format("{}:{}:{}: {}{}{}", at.document->name, at.line, at.column,
                     message.substr(0, first_end), excerpt(at), message.substr(first_end));
}

}  // namespace

InputError::InputError(const Position& at, std::string_view message)
    : std::runtime_error(located(at, message)),
      problem_(std::string(split(message, '\n').front())) {}

std::string explain_errno(int number) {
  std::string words = std::strerror(number);
  switch (number) {
    case ENOENT:
    case ENOTDIR:
    case ELOOP:
    case ENAMETOOLONG:
      return words + "; check the path";
    case EISDIR:
      return words + "; name a file in it";
    case EACCES:
    case EROFS:
      return words + "; change its permissions, or use another path";
    case ENOSPC:
    case EDQUOT:
      return words + "; make room there";
    case EFBIG:
      return words + "; raise the limit that `ulimit -f` shows";
    case ENOLCK:
      return words + "; use a path on a local disk";
    case EAGAIN:
    case EMFILE:
    case ENOMEM:
      return words + "; end other programs, or raise the limit that `ulimit -a` shows";
    default:
      return words;
  }
}

void throw_errno(std::string_view what) {
  throw MachineError(fmt::format("{}: {}", what, explain_errno(errno)));
}

}  // namespace gpuexp
