#include "backend/cuda/device/arguments.h"

#include <fmt/core.h>

#include "backend/cuda/device/launches.h"

namespace gpuexp::backend::cuda {
namespace {

// The type matters to a bulk copy that adds; otherwise only its size does.
CUtensorMapDataType data_type_of(ElementType type) {
  using enum ElementType;
  switch (type) {
    case int32:
      return CU_TENSOR_MAP_DATA_TYPE_INT32;
    case int64:
      return CU_TENSOR_MAP_DATA_TYPE_INT64;
    case uint32:
      return CU_TENSOR_MAP_DATA_TYPE_UINT32;
    case uint64:
      return CU_TENSOR_MAP_DATA_TYPE_UINT64;
    case half:
      return CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
    case bfloat16:
      return CU_TENSOR_MAP_DATA_TYPE_BFLOAT16;
    case float32:
      return CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
    case float64:
      return CU_TENSOR_MAP_DATA_TYPE_FLOAT64;
    default:
      return size_of(type) == 1 ? CU_TENSOR_MAP_DATA_TYPE_UINT8 : CU_TENSOR_MAP_DATA_TYPE_UINT16;
  }
}

// The driver counts dimensions from the contiguous one, and leaves out its stride.
CUtensorMap encode(const TensorMap& map, void* address) {
  const std::vector<cuuint64_t> shape(map.shape.rbegin(), map.shape.rend());
  const std::vector<cuuint32_t> box(map.box.rbegin(), map.box.rend());
  const std::vector<cuuint32_t> every_element(box.size(), 1);
  std::vector<cuuint64_t> strides_bytes(map.strides.rbegin(), map.strides.rend());
  for (cuuint64_t& stride : strides_bytes) stride *= size_of(map.type);
  const CUtensorMapSwizzle swizzle = map.swizzle_bytes == 128  ? CU_TENSOR_MAP_SWIZZLE_128B
                                     : map.swizzle_bytes == 64 ? CU_TENSOR_MAP_SWIZZLE_64B
                                     : map.swizzle_bytes == 32 ? CU_TENSOR_MAP_SWIZZLE_32B
                                                               : CU_TENSOR_MAP_SWIZZLE_NONE;
  CUtensorMap encoded{};
  if (DRIVER(cuTensorMapEncodeTiled)(&encoded, data_type_of(map.type), shape.size(), address,
                                     shape.data(), strides_bytes.data() + 1, box.data(),
                                     every_element.data(), CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle,
                                     CU_TENSOR_MAP_L2_PROMOTION_NONE,
                                     CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) != CUDA_SUCCESS) {
    std::int64_t box_bytes = size_of(map.type);
    for (const cuuint32_t extent : box) box_bytes *= extent;
    throw Unsupported(
        fmt::format("the driver refuses a tensor map whose `box` has {} bytes; use a smaller one, "
                    "since it is the tile that one copy moves, and must fit an SM's shared memory",
                    box_bytes));
  }
  return encoded;
}

cudaTextureObject_t create(const Texture& texture, void* address) {
  const int bits = 8 * size_of(texture.type);
  const cudaChannelFormatDesc format{bits, texture.channels > 1 ? bits : 0,
                                     texture.channels > 2 ? bits : 0,
                                     texture.channels > 2 ? bits : 0,
                                     is_floating(texture.type)   ? cudaChannelFormatKindFloat
                                     : is_unsigned(texture.type) ? cudaChannelFormatKindUnsigned
                                                                 : cudaChannelFormatKindSigned};
  const auto width = static_cast<std::size_t>(texture.shape.back());
  const std::size_t row_bytes = width * texture.channels * size_of(texture.type);
  cudaResourceDesc resource{};
  if (texture.shape.size() == 1) {
    resource.resType = cudaResourceTypeLinear;
    resource.res.linear = {address, format, row_bytes};
  } else {
    resource.resType = cudaResourceTypePitch2D;
    resource.res.pitch2D = {address, format, width, static_cast<std::size_t>(texture.shape[0]),
                            row_bytes};
  }
  const cudaTextureDesc reading{
      .addressMode = {cudaAddressModeClamp, cudaAddressModeClamp},
      .filterMode = texture.interpolates ? cudaFilterModeLinear : cudaFilterModePoint};
  cudaTextureObject_t made = 0;
  if (cudaCreateTextureObject(&made, &resource, &reading, nullptr) == cudaSuccess) return made;
  cudaGetLastError();
  int gpu = 0;
  cudaGetDevice(&gpu);
  if (texture.shape.size() == 1) {
    std::size_t max_width = 0;
    cudaDeviceGetTexture1DLinearMaxWidth(&max_width, &format, gpu);
    throw Unsupported(
        fmt::format("a texture of {} texels is over this GPU's limit of {}; use a smaller buffer, "
                    "or read it through a pointer",
                    width, max_width));
  }
  int max_width = 0;
  int max_rows = 0;
  cudaDeviceGetAttribute(&max_width, cudaDevAttrMaxTexture2DLinearWidth, gpu);
  cudaDeviceGetAttribute(&max_rows, cudaDevAttrMaxTexture2DLinearHeight, gpu);
  throw Unsupported(
      fmt::format("a texture of {} rows of {} texels is over this GPU's limit of {} rows of {}; "
                  "give it a `shape` within that",
                  texture.shape[0], width, max_rows, max_width));
}

}  // namespace

DeviceArguments::DeviceArguments(const Call& call, std::span<void* const> buffers)
    : Arguments(call, buffers) {
  for (const PointerPatch& patch : call.patches) {
    if (!patch.handle || buffers[patch.buffer] == nullptr) continue;
    if (const auto* map = std::get_if<TensorMap>(&*patch.handle)) {
      put(patch, encode(*map, address_for(patch, buffers)));
    } else {
      put(patch,
          textures_
              .emplace_back(create(std::get<Texture>(*patch.handle), address_for(patch, buffers)))
              .handle);
    }
  }
  for (const Table& table : call.tables) {
    const Bytes original{
        static_cast<unsigned char*>(pointers()[call.arguments.size() + tables_.size()]),
        std::ssize(table.bytes)};
    PlacedTable& placed =
        tables_.emplace_back(PlacedTable{original, allocate_on_device(original.size)});
    check(cudaMemcpyAsync(placed.on_device.get(), original.data, original.size, cudaMemcpyDefault,
                          stream()));
    wait();
    if (call.kind == CallKind::host) placed.on_host = allocate_mapped(original.size);
    put(table, placed.on_host ? placed.on_host.get() : placed.on_device.get());
  }
}

void DeviceArguments::reset_tables() {
  for (const PlacedTable& table : tables_)
    std::memcpy(table.on_host.get(), table.original.data, table.original.size);
}

void DeviceArguments::hand_tables_to(std::span<const cudaGraphNode_t> nodes) const {
  for (const PlacedTable& table : tables_) {
    const Bytes on_host{reinterpret_cast<unsigned char*>(table.on_host.get()), table.original.size};
    for (cudaGraphNode_t node : nodes) redirect(node, on_host, table.on_device.get());
  }
}

}  // namespace gpuexp::backend::cuda
