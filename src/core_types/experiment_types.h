// The types that pass unchanged from the plan into the results.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace gpuexp {

// A parameter's value: an integer, a real number or a word.
using Value = std::variant<std::int64_t, double, std::string>;
inline std::optional<double> number_in(const Value& value) {
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return static_cast<double>(*whole);
  const auto* real = std::get_if<double>(&value);
  return real != nullptr ? std::optional(*real) : std::nullopt;
}

using Params = std::vector<std::pair<std::string, Value>>;

// For each swept parameter, the index of its value.
using Coordinates = std::vector<std::uint32_t>;

using Dim3 = std::array<std::int64_t, 3>;
inline std::int64_t volume(const Dim3& size) { return size[0] * size[1] * size[2]; }

struct Launch {
  Dim3 grid{1, 1, 1};
  Dim3 block{1, 1, 1};
  std::int64_t shared_bytes = 0;  // dynamic shared memory
  bool cooperative = false;
  std::optional<Dim3> cluster;  // in blocks
  bool operator==(const Launch&) const = default;
};

enum class Cache { cold, warm, loop };

// The work in one run, from which rates are computed.
struct Work {
  std::optional<double> bytes;
  std::optional<double> flops;
  std::optional<double> items;

  std::optional<double>& named(std::string_view key) {
    return key == "bytes" ? bytes : key == "flops" ? flops : items;
  }
};

enum class Relation { faster, slower, same };

// `variant` and `than` each name a variant or a family.
struct Claim {
  int index = 0;  // the index among the experiment's claims
  std::string says;
  std::string variant;
  Relation is = Relation::faster;
  std::string than;
  std::optional<double> by;
};

// The heading of an experiment's results.
struct Heading {
  std::string name;
  std::string question;
  std::vector<std::string> claims;  // each claim's text, by Claim::index
  std::vector<std::string> swept;   // the parameters that are given as lists or ranges
};

// Where a variant comes from. A derived variant is a copy of a declared one, its origin, with one
// thing changed. A derived variant is never the best, and no claim can name it.
enum class Role {
  declared,      // in the experiment file
  revision,      // built from the sources at the revision that `--against` names
  instrumented,  // built with the probes of `--inspect`; its findings go in its origin's row
  what_if,  // has a cure or a remedy of `--what-if`, and is timed in a trial apart from the point's
};

enum class Status { ok, skipped, wrong, crashed, timeout, compile_error };
inline bool is_failure(Status status) { return status != Status::ok && status != Status::skipped; }

}  // namespace gpuexp
