// The entry point of worker.so, which is the worker as a library: runtime/python/worker.py loads
// it. So gpuexp works with any Python, and is linked with none.
#include "backend/python/expression.h"
#include "support/files.h"
#include "worker/worker.h"

extern "C" void gpuexp_serve(gpuexp::backend::python::Interpreter interpreter,
                             const char* program_directory) {
  gpuexp::set_program_directory(program_directory);
  gpuexp::backend::python::attach(interpreter);
  gpuexp::worker::serve();
}
