// Reads the memory contents in a recording as arrays.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "expr/element.h"
#include "support/files.h"

namespace gpuexp::init {

// A `contents` argument is the name of a file in the recording. Functions throw MachineError.
class RecordedData {
 public:
  // Files are read from the folder `recorded`, and written to `saved`, which is created if needed.
  RecordedData(std::filesystem::path recorded, std::filesystem::path saved)
      : recorded_(std::move(recorded)), saved_(std::move(saved)) {}

  std::string bytes_of(const std::string& contents) const {
    return read_file(recorded_ / contents);
  }

  // Guesses the type of untyped memory: floats if the values look like floats, otherwise integers.
  ElementType likely_type(const std::string& contents);

  // Returns true if a check with the default tolerance would pass `actual`, with room to spare.
  bool are_close(const std::string& actual, const std::string& expected, ElementType type);
  // Returns true if `actual` is within 1% of `expected`, but for one in 32 of the elements in which
  // that differs from `before`.
  bool nearly_agree(const std::string& actual, const std::string& expected,
                    const std::string& before, ElementType type);
  bool differ_everywhere(const std::string& a, const std::string& b, ElementType type);
  bool has_nan(const std::string& contents, ElementType type);

  // Returns an expression of `i` if the elements are all equal, or equal to their indices.
  std::optional<std::string> expression_for(const std::string& contents, ElementType type);

  // Writes a .npy file, or a raw file if .npy lacks the type, and returns the path. An existing
  // file is reused if it is identical, and is never overwritten.
  std::string save(const std::string& contents, std::optional<ElementType> type,
                   const std::string& name);

 private:
  expr::View view_of(const std::string& contents, ElementType type);
  // Returns true if at most `allowed` elements are outside the tolerance.
  bool differ_in_at_most(std::int64_t allowed, const std::string& actual,
                         const std::string& expected, ElementType type, double rtol);

  std::filesystem::path recorded_, saved_;
  std::map<std::string, std::shared_ptr<void>> mapped_;
  std::map<std::pair<std::string, std::optional<ElementType>>, std::string> files_;
};

// Returns the element as an experiment file spells it, or nullopt for a value such as infinity.
std::optional<std::string> literal_of(const expr::View& view, std::int64_t i);

// Returns true if the value is more likely a float than an integer with the same bits.
bool is_likely_float(double value);

}  // namespace gpuexp::init
