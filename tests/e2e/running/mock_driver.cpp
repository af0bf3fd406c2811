// A libcuda.so.1 that describes one GPU, as its environment says, and can run nothing.
#include <cstdio>
#include <cstdlib>

namespace {
int setting(const char* name) { return std::atoi(std::getenv(name)); }

template <class T>
int answer(T* place, T value) {
  *place = value;
  return 0;
}
}  // namespace

extern "C" {
int cuInit(unsigned /*flags*/) { return setting("MOCK_INIT"); }
int cuGetErrorString(int /*error*/, const char** text) { return answer(text, "a mock's failure"); }
int cuDriverGetVersion(int* version) { return answer(version, setting("MOCK_DRIVER")); }
int cuDeviceGetCount(int* count) { return answer(count, 1); }
int cuDeviceGet(int* device, int number) { return answer(device, number); }
int cuDeviceTotalMem_v2(std::size_t* bytes, int /*device*/) { return answer(bytes, 16UL << 30); }
int cuDeviceGetName(char* name, int size, int /*device*/) {
  return std::snprintf(name, size, "Mock GPU") < 0 ? 1 : 0;
}

int cuDeviceGetAttribute(int* value, int attribute, int /*device*/) {
  enum {
    sm_khz = 13,
    warp = 10,
    integrated = 18,
    memory_khz = 36,
    bus_bits = 37,
    major = 75,
    minor = 76
  };
  switch (attribute) {
    case warp:
      return answer(value, 32);
    case sm_khz:
      return answer(value, 1'500'000);
    case integrated:
      return answer(value, setting("MOCK_INTEGRATED"));
    case memory_khz:
      return answer(value, 5'000'000);
    case bus_bits:
      return answer(value, 256);
    case major:
      return answer(value, setting("MOCK_GPU") / 10);
    case minor:
      return answer(value, setting("MOCK_GPU") % 10);
    default:
      return answer(value, 1024);
  }
}
}
