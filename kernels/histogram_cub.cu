// The library rival of histogram.cu, in a file of its own because CUB is slow to compile.

#include <cub/device/device_histogram.cuh>

#include "scratch.cuh"

void count_by_cub(const unsigned char* in, unsigned* bins, int n, cudaStream_t stream) {
  constexpr int kBins = 256;
  std::size_t bytes = 0;
  const auto call = [&](void* storage) {
    cub::DeviceHistogram::HistogramEven(storage, bytes, in, bins, kBins + 1, 0, kBins, n, stream);
  };
  call(nullptr);  // only asks for the size
  call(scratch(bytes));
}
