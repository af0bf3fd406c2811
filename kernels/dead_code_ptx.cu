// fill_shared<false> of shared_memory.cu, with its store written in PTX. nvcc's optimiser must pass
// the store on, so this shows what ptxas does with it alone. Inline PTX needs a GPU, hence the
// separate file.

__global__ void fill_shared_in_ptx(int* /*out*/, int writes) {
  __shared__ int tile[32][256];
  for (int k = 0; k < writes; ++k) {
    const auto to = static_cast<unsigned>(__cvta_generic_to_shared(&tile[k % 32][threadIdx.x]));
    asm volatile("st.shared.b32 [%0], %1;" : : "r"(to), "r"(k));
  }
}
