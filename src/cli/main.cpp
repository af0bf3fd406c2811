#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "cli/commands.h"
#include "cli/outputs.h"
#include "compile/python.h"
#include "support/error.h"
#include "support/interrupt.h"
#include "worker/worker.h"

int main(int argc, char** argv) {
  using namespace gpuexp;
  // Reopening a closed standard stream keeps the next file from getting its descriptor and output.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0) return cli::bad_machine;
  }
  if (argc == 2 && std::string_view(argv[1]) == worker::worker_argument) worker::serve();
  std::signal(SIGPIPE, SIG_DFL);  // a closed pipe ends the program quietly
  std::signal(SIGXFSZ, SIG_IGN);  // exceeding the file size limit is an error, like a full disk
  std::signal(SIGCHLD, SIG_DFL);  // so that children's statuses can be read
  try {
    if (argc == 3 && std::string_view(argv[1]) == compile::build_extension_argument) {
      cli::print(compile::build_extension(argv[2]));
      return 0;
    }
    return cli::dispatch(argc, argv);
  } catch (const InputError& error) {
    cli::tell(error.what());
    return cli::bad_input;
  } catch (const Interrupted&) {
    return cli::interrupted;
  } catch (const std::exception& error) {
    cli::tell(std::string("gpuexp: ") + error.what());
    return cli::bad_machine;
  }
}
