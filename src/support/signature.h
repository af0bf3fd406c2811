#pragma once

#include <optional>
#include <string>
#include <vector>

namespace gpuexp {

inline bool is_mangled(const std::string& name) { return name.starts_with("_Z"); }

// Returns the C++ spelling of a mangled name. Any other name is returned unchanged.
std::string demangle(const std::string& symbol);

// A kernel's name and parameter types, read from its symbol. An `extern "C"` symbol has no types.
struct Signature {
  explicit Signature(const std::string& symbol);

  std::string name;                                    // as in the source: "ns::copy<float>"
  std::optional<std::vector<std::string>> parameters;  // each like "float const*"
  bool operator==(const Signature&) const = default;
};

// Returns "copy" for "ns::copy<float>".
std::string bare_name(const std::string& name);

}  // namespace gpuexp
