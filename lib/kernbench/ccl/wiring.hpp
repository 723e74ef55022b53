#pragma once

#include <vector>

#include "kernbench/ccl/layout.hpp"
#include "kernbench/runtime/context.hpp"

// Named ports for a kernel's own messages. Collectives need none of this: a Group has its own links.
// A call replaces what its ports were wired to, and throws InputError for PEs or cubes that the machine lacks.

namespace kernbench::ccl {

/// Joins each PE's `forward` to the next one's `backward`, in the order of `ring_order`. A ring of one is a loop.
void wire_ring(Context& ctx, const std::vector<PeId>& pes, const Port& forward = Port::next,
               const Port& backward = Port::prev);

/// `Port::next` and `prev` round the first `pes` PEs of every cube.
void wire_pe_ring(Context& ctx, Index pes);

/// `Port::cube_next` and `cube_prev` round `cubes` consecutive cubes, one ring for each PE lane.
void wire_cube_ring(Context& ctx, Index cubes, Index first_cube = 0);

/// `Port::intra_north`, `intra_south`, `intra_east` and `intra_west` in every cube. Edges stay unwired.
void wire_pe_grid(Context& ctx);

/// For every PE lane, `Port::north`, `south`, `east` and `west` between a SIP's cubes, with edges unwired, and
/// `Port::sip_north` to `sip_west` between SIPs, wrapping round. Only a torus has SIPs to the north and south.
void wire_cube_mesh(Context& ctx);

/// Joins two PEs under one name, so that each reaches the other through `port`.
void wire_pair(Context& ctx, PeId a, PeId b, const Port& port);

}  // namespace kernbench::ccl
