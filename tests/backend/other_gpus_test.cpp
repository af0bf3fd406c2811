// What CUDA's own libraries can tell of GPUs that are not there.
#include <gtest/gtest.h>

#include "backend/cuda/device/counters.h"
#include "backend/cuda/device/limiter.h"
#include "backend/device.h"
#include "core_types/counters.h"

namespace gpuexp::backend::cuda {
namespace {

TEST(Limiter, IsWhatATeslaT4RunsOutOf) {
  const DeviceInfo t4{.arch = "sm_75",
                      .sm_count = 40,
                      .warp_size = 32,
                      .max_threads_per_sm = 1024,
                      .max_blocks_per_sm = 16,
                      .registers_per_sm = 65536,
                      .shared_bytes_per_sm = 64 << 10,
                      .max_shared_bytes_per_block = 64 << 10,
                      .max_threads_per_block = 1024};
  EXPECT_EQ(limiter_of(t4, 256, 32, 0), "threads");
  EXPECT_EQ(limiter_of(t4, 32, 32, 0), "blocks");
  EXPECT_EQ(limiter_of(t4, 256, 128, 0), "registers");
  EXPECT_EQ(limiter_of(t4, 256, 32, 20 << 10), "shared memory");
  // Registers allow three blocks. Shared memory allows four, as a T4 reserves none for each.
  EXPECT_EQ(limiter_of(t4, 256, 72, 16 << 10), "registers");
  // Threads allow ten blocks, and so would 6,500 bytes, were they not given in units of 256.
  EXPECT_EQ(limiter_of(t4, 96, 32, 6500), "shared memory");
}

class Chips : public testing::Test {
 protected:
  void SetUp() override {
    try {
      metrics_on("GB202", nullptr, {metric::instructions});
    } catch (const Unsupported& error) {
      GTEST_SKIP() << error.what();
    }
  }

  const std::vector<std::string> defaults{metric::defaults.begin(), metric::defaults.end()};
};

TEST_F(Chips, AT4AndAnH100HaveTheUsualNames) {
  for (const char* chip : {"TU104", "GH100"}) {
    EXPECT_EQ(metrics_on(chip, nullptr, defaults).names, defaults) << chip;
  }
}

TEST_F(Chips, AnRtx5090HasItsOwnNamesForDramTraffic) {
  std::vector<std::string> expected = defaults;
  expected[0] = "dram__bytes_op_read.sum";
  expected[1] = "dram__bytes_op_write.sum";
  EXPECT_EQ(metrics_on("GB202", nullptr, defaults).names, expected);
}

TEST_F(Chips, AnIntegratedGpuGoesWithoutThem) {
  const auto names =
      metrics_on("GA10B", nullptr, {metric::dram_read_bytes, metric::instructions}).names;
  EXPECT_EQ(names, (std::vector<std::string>{"", metric::instructions}));
}

TEST_F(Chips, AnyOtherMissingMetricIsRefused) {
  EXPECT_THROW(metrics_on("GB202", nullptr, {metric::dram_read_bytes, "no__such.sum"}), InputError);
}

}  // namespace
}  // namespace gpuexp::backend::cuda
