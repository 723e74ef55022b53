#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "kernbench/ops/observer.hpp"

namespace kernbench {

/// An Observer that throws Fault for a read of HBM or scratch that was never written, and for a race: two accesses to
/// the same HBM bytes, one of them a write, that no await, message, spawn or launch boundary orders.
/// `values` tells which rows a gather reads; with none, gathers' tables go unchecked. It must outlive the result.
std::unique_ptr<Observer> make_sanitizer(const Topology& topology, ValueSource* values,
                                         std::function<std::string(std::uint32_t owner)> tensor_name);

}  // namespace kernbench
