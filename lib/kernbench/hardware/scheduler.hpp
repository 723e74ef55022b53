#pragma once

#include "kernbench/hardware/job.hpp"
#include "kernbench/sim/process.hpp"

namespace kernbench::detail {

class Pe;

/// The PE's scheduler: feeds a composite command's tiles through the engines, then calls its `done`.
Process schedule_composite(Pe& pe, Command& command);

}  // namespace kernbench::detail
