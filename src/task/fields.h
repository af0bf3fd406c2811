// A task's parts, for support/codec.h.
#pragma once

#include "core_types/fields.h"
#include "support/text.h"
#include "task/task.h"

namespace gpuexp::codec {

template <class T>
  requires std::same_as<T, Position> || std::same_as<T, Location> || std::same_as<T, FileStamp> ||
               std::same_as<T, Failure> || std::same_as<T, CodeFacts> ||
               std::same_as<T, std::vector<Variable>> ||
               std::same_as<T, std::map<std::string, ModuleFacts>>
constexpr bool is_local<T> = true;

// A position carries only the line of its document that a message would quote.
inline void fields(Encoder& key, Position& at) {
  if (!at.document) return key.in_order(std::string(), 0, 0, std::string());
  const auto lines = split(at.document->text, '\n');
  const bool known = at.line > 0 && at.line <= std::ssize(lines);
  key.in_order(at.document->name, at.line, at.column, std::string(known ? lines[at.line - 1] : ""));
}
inline void fields(Decoder& key, Position& at) {
  Document document;
  key.in_order(document.name, at.line, at.column, document.text);
  document.text.insert(0, std::max(at.line - 1, 0), '\n');
  if (at.line > 0) at.document = std::make_shared<Document>(std::move(document));
}

GPUEXP_MEMBERS(expr::Instruction, operation, operand)
GPUEXP_MEMBERS(expr::Program, code, seed, text, at)
GPUEXP_MEMBERS(FileStamp, inode, changed_ns)
GPUEXP_MEMBERS(ArrayLayout, offset_bytes, size_bytes, type, shape, fortran_order, is_big_endian)
GPUEXP_MEMBERS(DataFile, path, layout, at, hash, stamp)
GPUEXP_MEMBERS(Buffer, name, type, size, init, shape, converted_from)
GPUEXP_MEMBERS(OwnBuffers, indices)
GPUEXP_MEMBERS(TensorMap, type, shape, strides, box, swizzle_bytes)
GPUEXP_MEMBERS(Texture, type, shape, channels, interpolates)
GPUEXP_MEMBERS(Symbol, name, init, at, buffer)
GPUEXP_MEMBERS(Rule, as, rtol, atol, nan_ok, answer, is_default, by_own_reference)
GPUEXP_MEMBERS(Show::Aggregate, of, buffer)
GPUEXP_MEMBERS(Show, name, aggregates, program)
GPUEXP_MEMBERS(Sampling::Counting, run_s, instrumented_run_s)
GPUEXP_MEMBERS(Sampling, mode, warmup, repetitions, budget_s, timeout_s, margin, seed,
               max_runs_in_loop, is_regression_gate, detects_replays, measures_energy, by_samples,
               best_ns, first_delay_seed, skips_checks, counting)
GPUEXP_MEMBERS(Location, module, in_library, symbol, offset, instance)
GPUEXP_MEMBERS(Variable, location, name, type, size_bytes)
GPUEXP_MEMBERS(Tensor, name, buffer, type, shape)
GPUEXP_MEMBERS(Python, buffers, params, returns, modules, draws_weights, at, converts, is_test,
               limit_s)
GPUEXP_MEMBERS(PointerPatch, argument, at_byte, buffer, offset_bytes, widened, handle)
GPUEXP_MEMBERS(Table, argument, at_byte, bytes)
GPUEXP_MEMBERS(Call, kind, function, built_from, location, launch, arguments, tables, patches,
               code_bytes, variables, unset, python)
GPUEXP_MEMBERS(Failure, status, reason, kind)
GPUEXP_MEMBERS(Site, kind, number, file, line, instructions, opcode, name, returns_value)
GPUEXP_MEMBERS(LanePattern, stride, group, is_always, constant_bits, varying_bits)
GPUEXP_MEMBERS(LineEdit, cure, file, line, instructions)
GPUEXP_MEMBERS(PtxPass, edits, is_control, adds_probes, max_registers)
GPUEXP_MEMBERS(Sites, files, all, numbers, has_own_memory, compiled_files)
GPUEXP_MEMBERS(ModuleFacts, kernels, undefined, has_main, calls_libraries, has_hidden_state, sites,
               probe_settings)
GPUEXP_MEMBERS(CallTraits, runs_host_code, needs_interpreter, taints_process, loading_s,
               compiling_s)
GPUEXP_MEMBERS(Steps, calls, obstacle, traits)
GPUEXP_MEMBERS(Work, bytes, flops, items)
GPUEXP_MEMBERS(Task::Variant, name, family, params, role, origin, baseline, cache, work, kernels,
               is_timed, steps, rules, buffers, reference, tests, work_from_buffers, remark,
               may_be_stale)
GPUEXP_MEMBERS(Task, experiment, params, baseline, claims, buffers, symbols, setup, setup_copies,
               reference, reference_buffers, variants, shows, sampling, checks, modules, traits)

}  // namespace gpuexp::codec
