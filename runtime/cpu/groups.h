// This replaces cooperative_groups.h, with a block and its tiles of up to a warp. The other groups
// are named in src/backend/cpu/headers.cpp, so that a kernel which uses them is skipped.
#pragma once

namespace cooperative_groups {

class thread_group {
 public:
  thread_group(unsigned rank, unsigned size, unsigned lanes)
      : rank_(rank), size_(size), lanes_(lanes) {}
  unsigned thread_rank() const { return rank_; }
  unsigned size() const { return size_; }
  unsigned num_threads() const { return size_; }
  void sync() const { lanes_ == 0 ? __syncthreads() : __syncwarp(lanes_); }

 protected:
  unsigned rank_, size_;
  unsigned lanes_;  // the group's lanes in its warp, or 0 for a block
};

struct thread_block : thread_group {
  thread_block() : thread_group(thread_rank(), size(), 0) {}
  static unsigned thread_rank() {
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  }
  static unsigned size() { return blockDim.x * blockDim.y * blockDim.z; }
  static unsigned num_threads() { return size(); }
  static void sync() { __syncthreads(); }
  static dim3 group_index() { return {blockIdx.x, blockIdx.y, blockIdx.z}; }
  static dim3 thread_index() { return {threadIdx.x, threadIdx.y, threadIdx.z}; }
  static dim3 group_dim() { return blockDim; }
  static dim3 dim_threads() { return blockDim; }

  // A split barrier allows all the waiting to happen in its second half.
  struct arrival_token {};
  static arrival_token barrier_arrive() { return {}; }
  static void barrier_wait(arrival_token&& /*token*/) { sync(); }
};

inline thread_block this_thread_block() { return {}; }
inline void sync(const thread_group& group) { group.sync(); }
inline void synchronize(const thread_group& group) { group.sync(); }
inline void wait(const thread_group& group) { group.sync(); }
inline unsigned thread_rank(const thread_group& group) { return group.thread_rank(); }
inline unsigned group_size(const thread_group& group) { return group.size(); }

inline thread_group tiled_partition(const thread_group& parent, unsigned size) {
  if (size > warpSize) gpuexp::cpu::needs_gpu("a tile of several warps");
  return {parent.thread_rank() % size, size,
          ~0U >> (warpSize - size) << (gpuexp_cpu_link.lane & -size)};
}

template <unsigned Size, class Parent = void>
class thread_block_tile;

template <unsigned Size>
class thread_block_tile<Size> : public thread_group {
 public:
  explicit thread_block_tile(const thread_group& parent)
      : thread_group(tiled_partition(parent, Size)), parent_(parent) {}
  static constexpr unsigned size() { return Size; }
  static constexpr unsigned num_threads() { return Size; }
  unsigned meta_group_rank() const { return parent_.thread_rank() / Size; }
  unsigned meta_group_size() const { return (parent_.size() + Size - 1) / Size; }

  // A value of any size is shuffled one word at a time.
  template <class T>
  T shfl(T value, unsigned rank) const {
    struct Words {
      unsigned long long all[(sizeof(T) + 7) / 8];
    } words = gpuexp::cpu::bits_as<Words>(value);
    for (auto& word : words.all) word = __shfl_sync(lanes_, word, rank, Size);
    __builtin_memcpy(&value, &words, sizeof(T));
    return value;
  }
  template <class T>
  T shfl_up(T value, unsigned by) const {
    return shfl(value, by <= rank_ ? rank_ - by : rank_);
  }
  template <class T>
  T shfl_down(T value, unsigned by) const {
    return shfl(value, rank_ + by < Size ? rank_ + by : rank_);
  }
  template <class T>
  T shfl_xor(T value, unsigned bits) const {
    return shfl(value, rank_ ^ bits);
  }

  int any(int vote) const { return __any_sync(lanes_, vote); }
  int all(int vote) const { return __all_sync(lanes_, vote); }
  unsigned ballot(int vote) const { return by_rank(__ballot_sync(lanes_, vote)); }
  template <class T>
  unsigned match_any(T value) const {
    return by_rank(__match_any_sync(lanes_, value));
  }
  template <class T>
  unsigned match_all(T value, int& same) const {
    return by_rank(__match_all_sync(lanes_, value, &same));
  }

 private:
  unsigned by_rank(unsigned lanes) const { return lanes >> __builtin_ctz(lanes_); }
  thread_group parent_;
};

template <unsigned Size, class Parent>
class thread_block_tile : public thread_block_tile<Size> {
  using thread_block_tile<Size>::thread_block_tile;
};

template <unsigned Size, class Parent>
thread_block_tile<Size, Parent> tiled_partition(const Parent& parent) {
  return thread_block_tile<Size, Parent>(parent);
}

inline thread_block_tile<1> this_thread() { return tiled_partition<1>(this_thread_block()); }

#define GPUEXP_OPERATOR(name, result)               \
  template <class T>                                \
  struct name {                                     \
    T operator()(T a, T b) const { return result; } \
  };
GPUEXP_OPERATOR(plus, a + b)
GPUEXP_OPERATOR(less, b < a ? b : a)
GPUEXP_OPERATOR(greater, a < b ? b : a)
GPUEXP_OPERATOR(bit_and, (a & b))
GPUEXP_OPERATOR(bit_or, a | b)
GPUEXP_OPERATOR(bit_xor, a ^ b)

template <unsigned Size, class T, class Combine>
T reduce(const thread_block_tile<Size>& tile, T value, Combine combine) {
  for (unsigned bit = Size / 2; bit > 0; bit /= 2)
    value = combine(value, tile.shfl_xor(value, bit));
  return value;
}

template <unsigned Size, class T, class Combine = plus<T>>
T inclusive_scan(const thread_block_tile<Size>& tile, T value, Combine combine = {}) {
  for (unsigned by = 1; by < Size; by *= 2) {
    const T earlier = tile.shfl_up(value, by);
    if (by <= tile.thread_rank()) value = combine(value, earlier);
  }
  return value;
}

template <unsigned Size, class T, class Combine = plus<T>>
T exclusive_scan(const thread_block_tile<Size>& tile, T value, Combine combine = {}) {
  const T earlier = tile.shfl_up(inclusive_scan(tile, value, combine), 1);
  return tile.thread_rank() == 0 ? T{} : earlier;
}

}  // namespace cooperative_groups
