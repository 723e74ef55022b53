#pragma once

// What the bindings of the stock operators share.

#include "convert.hpp"
#include "kernbench/kernels/attention/kv_cache.hpp"
#include "kernbench/kernels/rowwise/elementwise.hpp"

namespace kernbench::python {

using In = const Tensor&;
using Ref = const TensorRef&;
using MaybeIn = const std::optional<Tensor>&;
using MaybeRef = const std::optional<TensorRef>&;

/// C++ marks an absent operand by a default-constructed one.
template <class T>
T or_blank(const std::optional<T>& given) {
  return given.value_or(T{});
}

rowwise::Activation activation_named(const std::string& word);

/// A KvCache points to its Context, so this throws InputError once that is gone, or the cache is freed.
attention::KvCache& live(attention::KvCache& cache);

}  // namespace kernbench::python
