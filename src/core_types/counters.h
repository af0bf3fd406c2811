// The hardware counters that `--counters` reads by default, under their CUPTI names.
#pragma once

#include <array>
#include <string_view>
#include <utility>

namespace gpuexp::metric {

inline constexpr auto dram_read_bytes = "dram__bytes_read.sum";
inline constexpr auto dram_write_bytes = "dram__bytes_write.sum";
inline constexpr auto l2_bytes = "lts__t_bytes.sum";
inline constexpr auto load_requests = "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum";
inline constexpr auto load_sectors = "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum";
inline constexpr auto store_requests = "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum";
inline constexpr auto store_sectors = "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum";
inline constexpr auto shared_loads = "smsp__inst_executed_op_shared_ld.sum";
inline constexpr auto shared_load_conflicts =
    "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum";
inline constexpr auto shared_stores = "smsp__inst_executed_op_shared_st.sum";
inline constexpr auto shared_store_conflicts =
    "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum";
inline constexpr auto shared_atomics = "smsp__inst_executed_op_shared_atom.sum";
// L2 counts an atomic as "atom" if its result is used, and otherwise as "red".
inline constexpr auto l2_atomic_sectors = "lts__t_sectors_op_atom.sum";
inline constexpr auto l2_reduction_sectors = "lts__t_sectors_op_red.sum";
inline constexpr auto instructions = "smsp__inst_executed.sum";  // counted per warp
inline constexpr auto occupancy_pct = "sm__warps_active.avg.pct_of_peak_sustained_active";

inline constexpr std::array defaults{
    dram_read_bytes,   dram_write_bytes,       l2_bytes,
    load_requests,     load_sectors,           store_requests,
    store_sectors,     shared_loads,           shared_load_conflicts,
    shared_stores,     shared_store_conflicts, shared_atomics,
    l2_atomic_sectors, l2_reduction_sectors,   instructions,
    occupancy_pct};

// Some GPUs, such as the RTX 50 series, have the second name in place of the first.
inline constexpr std::array<std::pair<std::string_view, std::string_view>, 2> other_names{
    {{dram_read_bytes, "dram__bytes_op_read.sum"}, {dram_write_bytes, "dram__bytes_op_write.sum"}}};

constexpr std::string_view usual_name(std::string_view name) {
  for (const auto& [usual, other] : other_names) {
    if (name == other) return usual;
  }
  return name;
}

}  // namespace gpuexp::metric
