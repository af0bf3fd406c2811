#include "plan/handles.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "config/keywords.h"

namespace gpuexp::plan {
namespace {

struct HandleResolver {
  const config::Handle& given;
  const Position& at;
  const Buffer& buffer;
  std::int64_t offset;
  const Context& context;

  TensorMap tensor_map() const {
    TensorMap map{buffer.type, shape(), context.extents(given.strides, "a stride"), {}};
    for (const auto& extent : given.box)
      map.box.push_back(context.whole(extent, "a box's extent", 1));
    const std::size_t rank = map.shape.size();
    require(rank <= 5,
            "a tensor map has at most 5 dimensions, not {}; give it a `shape` that merges some",
            rank);
    require(map.box.size() == rank,
            "`box` needs an extent for each of the shape's, [{}]; give as many, or give the buffer "
            "another shape, as in `shape: [ROWS, COLS]` in place of `size`",
            fmt::join(map.shape, ", "));
    if (map.strides.empty()) map.strides = dense_strides(map.shape);
    require(map.strides.size() == rank && map.strides.back() == 1,
            "`strides` needs a number of elements for each of [{}], and the last must be 1; for "
            "rows without padding, leave it out",
            fmt::join(map.shape, ", "));
    require_within(map.shape, map.strides, 16);
    for (std::size_t k = 0; k < rank; ++k) {
      require(map.box[k] <= 256,
              "a box's extent is at most 256, not {}; make `box` smaller, and copy a larger tile "
              "in several parts",
              map.box[k]);
      require(map.shape[k] <= std::int64_t{1} << 32,
              "a tensor map's extent is at most 2^32, not {}; give it a `shape` that splits this "
              "extent in two",
              map.shape[k]);
      require(k + 1 == rank || map.strides[k] % (16 / element_bytes()) == 0,
              "a tensor map's rows must be a multiple of 16 bytes apart, not {}; make the last "
              "extent of `shape`, or the row's pitch in `strides`, a multiple of {} elements",
              1.0 * map.strides[k] * element_bytes(), 16 / element_bytes());
    }
    const std::int64_t row_bytes = map.box.back() * element_bytes();
    require(row_bytes % 16 == 0,
            "a box's last extent must come to a multiple of 16 bytes, not {}; make it a multiple "
            "of {} elements (in `box`, the contiguous extent comes last)",
            row_bytes, 16 / element_bytes());
    const std::int64_t swizzle = given.swizzle ? context.whole(*given.swizzle, "`swizzle`", 0) : 0;
    require(swizzle == 0 || swizzle == 32 || swizzle == 64 || swizzle == 128,
            "`swizzle` is 0, 32, 64 or 128 bytes, not {}; for CU_TENSOR_MAP_SWIZZLE_128B, write "
            "`swizzle: 128`",
            swizzle);
    require(swizzle == 0 || row_bytes <= swizzle,
            "a box's last extent must fit the `swizzle` of {} bytes, but comes to {}; make it at "
            "most {} elements (in `box`, the contiguous extent comes last)",
            swizzle, row_bytes, swizzle / element_bytes());
    map.swizzle_bytes = static_cast<int>(swizzle);
    return map;
  }

  Texture texture() const {
    const std::int64_t channels =
        given.channels ? context.whole(*given.channels, "`channels`", 1) : 1;
    require(channels == 1 || channels == 2 || channels == 4,
            "a texture has 1, 2 or 4 `channels`, not {}; give the elements in one texel, and pad "
            "three to four",
            channels);
    Texture texture{buffer.type, shape(), static_cast<int>(channels),
                    given.filter && config::filters.index_of(context.word(*given.filter)) == 1};
    const bool is_float = buffer.type == ElementType::float32 || buffer.type == ElementType::half;
    require(is_float || (!is_floating(buffer.type) && element_bytes() <= 4),
            "a texture holds float, half or integers of up to 32 bits, not {}; change the `type` "
            "of '{}'",
            name_of(buffer.type), buffer.name);
    require_within(texture.shape, dense_strides(texture.shape), 512);
    if (channels > 1 && texture.shape.size() > 1 && texture.shape.back() == channels) {
      texture.shape.pop_back();
    } else {
      require(texture.shape.back() % channels == 0,
              "a row of {} elements is no multiple of {} `channels`; sizes count elements, not "
              "texels, so multiply the last extent by the channels",
              texture.shape.back(), channels);
      texture.shape.back() /= channels;
    }
    const std::size_t rank = texture.shape.size();
    require(rank <= 2,
            "a texture over a buffer has 1 or 2 dimensions, not {}; give the texture its own, as "
            "in `shape: [ROWS, COLS]`",
            rank);
    const std::int64_t row_bytes = texture.shape.back() * channels * element_bytes();
    require(rank == 1 || row_bytes % 32 == 0,
            "a texture's rows must be a multiple of 32 bytes, not {}; make each row of its `shape` "
            "a multiple of {} elements",
            row_bytes, 32 / element_bytes());
    require(!texture.interpolates || (rank == 2 && is_float),
            "`filter: {}` needs two dimensions, and float or half; give '{}' such a `type` and "
            "`shape: [ROWS, COLS]`, or leave `filter` out",
            "linear", buffer.name);
    return texture;
  }

 private:
  int element_bytes() const { return size_of(buffer.type); }

  Shape shape() const {
    if (!given.shape.empty()) return context.extents(given.shape, "an extent");
    return buffer.shape.size() == 1 && offset < buffer.size ? Shape{buffer.size - offset}
                                                            : buffer.shape;
  }

  static Shape dense_strides(const Shape& shape) {
    Shape strides(shape.size(), 1);
    for (std::size_t k = shape.size() - 1; k > 0; --k) strides[k - 1] = strides[k] * shape[k];
    return strides;
  }

  void require_within(const Shape& shape, const Shape& strides, int align_bytes) const {
    double end = static_cast<double>(offset) + 1;
    for (std::size_t k = 0; k < shape.size(); ++k) end += 1.0 * (shape[k] - 1) * strides[k];
    require(end <= static_cast<double>(buffer.size),
            "this reaches over {} elements of '{}', which has {}; give it a smaller `shape`, "
            "offset or `strides`, which all count elements, not bytes",
            end, buffer.name, buffer.size);
    require(offset % (align_bytes / element_bytes()) == 0,
            "this must start a multiple of {} bytes into '{}'; make its offset a multiple of {} "
            "elements",
            align_bytes, buffer.name, align_bytes / element_bytes());
  }

  template <class... Values>
  void require(bool holds, fmt::format_string<Values...> rule, Values&&... values) const {
    if (!holds) throw CudaRuleError(at, fmt::format(rule, std::forward<Values>(values)...));
  }
};

}  // namespace

Handle resolve_handle(const config::Argument& given, const Buffer& buffer, std::int64_t offset,
                      const Context& context) {
  const HandleResolver resolver{*given.handle, given.at, buffer, offset, context};
  return given.handle->is_texture ? Handle(resolver.texture()) : resolver.tensor_map();
}

std::string describe(const Handle& handle, std::string_view address) {
  if (const auto* map = std::get_if<TensorMap>(&handle)) {
    return fmt::format("{{tensor_map: {}, shape: [{}], strides: [{}], box: [{}], swizzle: {}}}",
                       address, fmt::join(map->shape, ", "), fmt::join(map->strides, ", "),
                       fmt::join(map->box, ", "), map->swizzle_bytes);
  }
  const auto& texture = std::get<Texture>(handle);
  return fmt::format("{{texture: {}, {} texels, channels: {}, filter: {}}}", address,
                     fmt::join(texture.shape, "x"), texture.channels,
                     config::filters.words[texture.interpolates ? 1 : 0]);
}

}  // namespace gpuexp::plan
