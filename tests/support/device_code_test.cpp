#include "support/device_code.h"

#include <gtest/gtest.h>

#include "support/cpp_tokens.h"
#include "support/text.h"

namespace gpuexp {
namespace {

// Whether an edit at the `@` shows in what is taken for the host code.
bool is_host_code(const std::string& text) {
  return without_device_bodies(replace_all(text, "@", "1")) !=
         without_device_bodies(replace_all(text, "@", "2"));
}

TEST(DeviceCode, IsOnlyWhatTheHostCannotSee) {
  for (const char* text :
       {"__global__ void k() { x = @; }",
        "template <int BLOCK> __global__ void __launch_bounds__(BLOCK) k() {\n#pragma unroll @\n}",
        "struct A { __device__ int f() const { return @; } };", "int f(); // @"})
    EXPECT_FALSE(is_host_code(text)) << text;
  for (const char* text :
       {"__global__ void k(int a = @) {}", "__global__ void k(); int f() { return @; }",
        "__host__ __device__ int f() { return @; }", "__device__ __host__ int f() { return @; }",
        "HOST __device__ int f() { return @; }", "__device__ constexpr int f() { return @; }",
        "__device__ int table[]{@};", "auto f = [=] __device__ (int i) { return @; };",
        "#define DEVICE __device__ inline\nint f() { return @; }",
        "#define DEVICE \\\n __device__ inline\nint f() { return @; }",
        "__global__ void k() {\n#define N @\n}", "__global__ void k() { k<<<@, 1>>>(); }",
        "namespace {\n__global__ void k() {\n#if A\n{\n#else\n{\n#endif\n}}\nint f() { @; }\n}"})
    EXPECT_TRUE(is_host_code(text)) << text;
}

TEST(DeviceCode, IsWhatRemainsWithoutHostCode) {
  const std::string kept =
      "constexpr int n() { return 1; } struct A { int py; }; template <> struct B<1> { at::Half h; "
      "}; namespace x { "
      "__attribute__((global)) void k(A) {} }";
  const std::string text = "using namespace at;\n" + kept +
                           "\nvoid f() {\n[] __attribute__((device)) () {};\n}\ntorch::Tensor g();";
  EXPECT_EQ(text_of(tokenize(without_host_code(text))), kept);
  EXPECT_EQ(split(without_host_code(text), '\n').size(), 6);
}

}  // namespace
}  // namespace gpuexp
