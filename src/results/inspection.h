// What instrumented runs of a variant found.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace gpuexp::results {

// What a line's warp-level requests cost, and the least that they could have cost.
struct Cost {
  double requests = 0;
  double used = 0;
  double needed = 0;
  double scattered = 0;  // the requests whose addresses follow no stride
};

namespace costs {
inline constexpr auto global_loads = "global loads";  // in sectors
inline constexpr auto global_stores = "global stores";
inline constexpr auto shared_loads = "shared loads";  // in wavefronts
inline constexpr auto shared_stores = "shared stores";
inline constexpr auto global_atomics = "global atomics";  // in sectors
inline constexpr auto shared_atomics = "shared atomics";  // in wavefronts
inline constexpr auto gaps = "gaps";  // in sectors, of accesses with inactive lanes among the rest
inline constexpr auto atomics = "atomics";                // in serialised updates of one address
inline constexpr auto constant_loads = "constant loads";  // in different addresses
// For the rest, a request is one instruction, which occupies 32 lanes.
inline constexpr auto lanes = "lanes";  // of every kind of instruction
inline constexpr auto barriers = "barriers";
inline constexpr auto divisions = "divisions";
inline constexpr auto fp32 = "fp32";
inline constexpr auto fp64 = "fp64";
inline constexpr auto tensor = "tensor";
}  // namespace costs

struct SourceLine {
  std::string file;
  int number = 0;
  std::string text;
  std::map<std::string, Cost> costs;

  Cost cost(const std::string& kind) const {
    return costs.contains(kind) ? costs.at(kind) : Cost();
  }
};

struct Inspection {
  std::vector<SourceLine> lines;  // the lines that ran, in order, and short gaps between them
  std::vector<std::string> gaps;  // what was not inspected, and why
  int seeds = 0;                  // the number of random-delay seeds that the row passed with
  bool gave_bytes = false;        // the row's `bytes` come from counted accesses
};

}  // namespace gpuexp::results
