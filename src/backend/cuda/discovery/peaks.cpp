// An architecture fixes the rate of fp32 alone. NVIDIA slows the other units of some models (a
// GeForce's tensor cores, an H800's fp64, most of an H20), so those are listed by model.
#include "backend/cuda/discovery/peaks.h"

#include <algorithm>
#include <vector>

#include "support/text.h"

namespace gpuexp::backend::cuda {
namespace {

struct UnitRates {
  std::string_view archs;
  std::string_view models;  // words of the GPU's name, or "" for every model
  std::map<std::string, int> rates;
};

// Tensor cores' rates are for dense matrices.
std::vector<UnitRates> known_rates() {
  return {
      {"sm_60 sm_70 sm_75 sm_80", "", {{"fp32", 128}}},
      {"sm_61 sm_86 sm_89 sm_90 sm_100 sm_103 sm_120", "", {{"fp32", 256}}},
      {"sm_60", "P100", {{"fp64", 64}, {"fp16", 256}}},
      {"sm_70", "V100 V100S", {{"fp64", 64}, {"fp16", 256}, {"fp16 tensor", 1024}}},
      {"sm_75", "T4", {{"fp16", 256}, {"fp16 tensor", 1024}, {"int8 tensor", 2048}}},
      {"sm_80",
       "A100 A800 A30",
       {{"fp64", 64},
        {"fp16", 512},
        {"bf16", 256},
        {"fp64 tensor", 128},
        {"tf32 tensor", 1024},
        {"fp16 tensor", 2048},
        {"bf16 tensor", 2048},
        {"int8 tensor", 4096}}},
      {"sm_86 sm_89",
       "A10 A40 L4 L40S",
       {{"tf32 tensor", 512}, {"fp16 tensor", 1024}, {"bf16 tensor", 1024}, {"int8 tensor", 2048}}},
      {"sm_89", "L4 L40S", {{"fp8 tensor", 2048}}},
      {"sm_90", "H100 H200 GH200", {{"fp64", 128}, {"fp64 tensor", 256}}},
      {"sm_90",
       "H100 H200 GH200 H800",
       {{"fp16", 512},
        {"bf16", 512},
        {"tf32 tensor", 2048},
        {"fp16 tensor", 4096},
        {"bf16 tensor", 4096},
        {"fp8 tensor", 8192},
        {"int8 tensor", 8192}}}};
}

bool share_a_word(std::string_view a, std::string_view b) {
  const auto words = split(a, ' ');
  return std::ranges::find_first_of(words, split(b, ' ')) != words.end();
}

}  // namespace

std::map<std::string, int> flops_per_sm_clock(std::string_view arch, std::string_view name) {
  const std::string words = replace_all(std::string(name), "-", " ");  // "A100-SXM4-40GB"
  if (share_a_word(words, "CMP")) return {};  // These mining cards have even fp32 slowed.
  std::map<std::string, int> known;
  for (auto& [archs, models, rates] : known_rates()) {
    if (share_a_word(archs, arch) && (models.empty() || share_a_word(models, words)))
      known.merge(rates);
  }
  return known;
}

}  // namespace gpuexp::backend::cuda
