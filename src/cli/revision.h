#pragma once

#include <string>

#include "plan/plan.h"

namespace gpuexp::cli {

// Finds sources as they were at a git revision, in a copy of that revision in the cache: the work
// tree and the index are not touched. Its `locate` throws InputError for a source outside a
// repository, or a revision that the repository lacks.
plan::Revision git_revision(const std::string& name);

}  // namespace gpuexp::cli
