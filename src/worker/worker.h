#pragma once

namespace gpuexp::worker {

// The argument that makes gpuexp a worker, whose channel is then this file descriptor.
inline constexpr auto worker_argument = "--be-a-worker";
inline constexpr int channel_fd = 3;

// Opens the device that the supervisor names, and measures its tasks until the supervisor is gone
// or something fails. Then it ends the process.
[[noreturn]] void serve();

}  // namespace gpuexp::worker
