#include "hop/dispatch.h"

#include <cstdlib>
#include <stdexcept>

namespace gfnn {

const std::vector<InstructionSet>& instruction_sets() {
  static const std::vector<InstructionSet> supported = [] {
    std::vector<InstructionSet> sets{{"baseline", baseline_kernel, &baseline_blocks}};
#ifdef GFNN_X86
    // Every processor with these two also converts float16 (F16C), which is older than both.
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
      sets.push_back({"avx2", avx2_kernel, &avx2_blocks});
      if (__builtin_cpu_supports("avx512f"))
        sets.push_back({"avx512", avx512_kernel, &avx512_blocks});
    }
#endif
    return sets;
  }();
  return supported;
}

const InstructionSet& chosen_instruction_set() {
  const char* wanted = std::getenv("GFNN_INSTRUCTION_SET");
  if (!wanted || !*wanted) return instruction_sets().back();
  std::string names;
  for (const InstructionSet& set : instruction_sets()) {
    if (set.name == wanted) return set;
    names += "'" + set.name + "', ";
  }
  throw std::invalid_argument("GFNN_INSTRUCTION_SET on this CPU must be one of " + names + "not '" +
                              wanted + "'");
}

}  // namespace gfnn
