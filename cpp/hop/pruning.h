// A hop over only some rows of a plan in rows.
#pragma once

#include "hop/plan.h"

namespace gfnn {

// Computes those of the rows from `begin` up to `end` that the hop wants.
void hop_wanted_rows(const Kernel& kernel, const Hop& hop, const Plan& plan, int64_t begin,
                     int64_t end);

}  // namespace gfnn
