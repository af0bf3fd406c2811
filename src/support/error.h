#pragma once

#include <fmt/core.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

namespace gpuexp {

// A named text, such as an experiment file, that error messages can quote.
struct Document {
  std::string name;  // the path or option, as the user typed it
  std::string text;
};

// Lines and columns count from 1, and columns count bytes. A null `document` means no position.
struct Position {
  std::shared_ptr<const Document> document;
  int line = 0;
  int column = 0;
};

// An error in the arguments or in a file, which gives exit code 2.
class InputError : public std::runtime_error {
 public:
  explicit InputError(const std::string& message) : InputError({}, message) {}
  // what() is "FILE:LINE:COLUMN: message", the source line with a caret, and the message's rest.
  InputError(const Position& at, std::string_view message);
  template <class First, class... Rest>
  InputError(const Position& at, fmt::format_string<First, Rest...> format, First&& first,
             Rest&&... rest)
      : InputError(at,
                   fmt::format(format, std::forward<First>(first), std::forward<Rest>(rest)...)) {}

  // Returns the message's first line, without the position.
  const char* problem() const { return problem_.what(); }

 private:
  std::runtime_error problem_;  // not a string, because copying an exception must not throw
};

// The machine cannot do what was asked (no compiler, no such device, a full disk): exit code 3.
class MachineError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Throws a MachineError that reads "what: the text for errno".
[[noreturn]] void throw_errno(std::string_view what);

// Gives the system's words for an `errno`, and what to do about the usual ones.
std::string explain_errno(int number);

}  // namespace gpuexp
