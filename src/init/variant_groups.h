// Finds the recorded launches that compute the same outputs from the same inputs.
#pragma once

#include "init/recorded_call.h"

namespace gpuexp::init {

// The launches that become the variants of one experiment, which uses the first member's buffers
// and any inputs that the others have in another layout.
struct VariantGroup {
  struct Member {
    const RecordedCall* call = nullptr;
    std::vector<std::size_t> buffer_indices;  // each buffer's index in `buffers`
    bool agrees = true;                       // false if its output only nearly agrees
    bool works_in_place = false;              // its output starts as the first member's input
  };
  std::vector<Member> members;
  std::vector<const RecordedCall::Array*> buffers;
  std::set<std::size_t> scratch;  // inputs that some members overwrite, each in its own way

  const RecordedCall& first() const { return *members.front().call; }
};

// Returns the groups in launch order. Each kernel's best group is kept: the group with the most
// members, and among those the group with the most threads.
std::vector<VariantGroup> find_variant_groups(const std::vector<RecordedCall>& calls,
                                              RecordedData& data);

}  // namespace gpuexp::init
