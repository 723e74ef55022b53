#pragma once

#include <vector>

#include "kernbench/kernbench.hpp"

namespace kernbench::examples {

/// A KV cache of one head, cut into pages that any sequence may use.
template <class Array>
struct PagedCache {
  /// Both (pages * page_size, d_head).
  Array keys;
  Array values;
  /// i32 (sequences, most pages of one): each sequence's pages, in order. Entries past its length are ignored.
  Array page_table;
  Index page_size = 16;
  /// The keys of each sequence. One with none gives zeros.
  std::vector<Index> lengths{};
};

/// One decode step of attention. A row of `q` and `out` is one sequence's query heads, side by side. PEs split the rows
/// of `q`, `out` and the page table alike, and each holds all keys and values. Throws InputError for other shapes or
/// placements.
Result paged_decode(Context& ctx, const Tensor& q, const PagedCache<Tensor>& cache, const Tensor& out);

std::vector<double> paged_decode_reference(const HostArray& q, const PagedCache<HostArray>& cache);

}  // namespace kernbench::examples
