// Which builds of the kernels this CPU can run, and which of them is used.
#pragma once

#include <string>
#include <vector>

#include "blocks/kernel.h"
#include "hop/kernel.h"

namespace gfnn {

struct InstructionSet {
  std::string name;
  KernelFactory* factory;
  const BlockKernel* blocks;
};

// From the slowest to the fastest.
const std::vector<InstructionSet>& instruction_sets();

// The fastest, or the one that the environment variable GFNN_INSTRUCTION_SET names.
const InstructionSet& chosen_instruction_set();

}  // namespace gfnn
