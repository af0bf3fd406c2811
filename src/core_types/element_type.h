// The element types of buffers. nvcc compiles this header too.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#ifdef __CUDACC__
#define GPUEXP_HOST_DEVICE __host__ __device__
#else
#define GPUEXP_HOST_DEVICE
#endif

namespace gpuexp {

enum class ElementType {
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  fp8_e4m3,
  fp8_e5m2,
  half,
  bfloat16,
  float32,
  float64
};

GPUEXP_HOST_DEVICE constexpr bool is_floating(ElementType type) {
  return type >= ElementType::fp8_e4m3;
}
GPUEXP_HOST_DEVICE constexpr bool is_unsigned(ElementType type) {
  return type >= ElementType::uint8 && type <= ElementType::uint64;
}
GPUEXP_HOST_DEVICE constexpr int size_of(ElementType type) {
  if (!is_floating(type)) return 1 << (static_cast<int>(type) % 4);
  if (type < ElementType::half) return 1;
  return type == ElementType::float64 ? 8 : type == ElementType::float32 ? 4 : 2;
}

// Returns a floating type's machine epsilon: the gap between 1 and the next number.
constexpr double epsilon_of(ElementType type) {
  constexpr double gaps[] = {0x1p-3, 0x1p-2,  0x1p-10,
                             0x1p-7, 0x1p-23, 0x1p-52};  // NOLINT(*-c-arrays)
  return gaps[static_cast<int>(type) - static_cast<int>(ElementType::fp8_e4m3)];
}

// Returns the relative tolerance for a check whose rule gives none.
double default_rtol(ElementType type);

// Returns a name such as "int32", "float" or "bfloat16".
std::string_view name_of(ElementType type);
std::vector<std::string> element_type_names();

// Returns the type's name in CUDA C++: "int", "unsigned long long", "__nv_bfloat16".
std::string_view cuda_name_of(ElementType type);

// Takes any usual spelling, in any letter case: "int", "uint32_t", "unsigned long long", "float32".
std::optional<ElementType> parse_element_type(std::string_view text);

// A CUDA vector type, such as float2 or uchar4.
struct VectorType {
  ElementType element;
  int lanes;
};
std::optional<VectorType> parse_vector_type(std::string_view text);
std::string vector_name_of(ElementType element, std::size_t lanes);

}  // namespace gpuexp
