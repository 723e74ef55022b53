#pragma once

#include <functional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "kernbench/base/registry.hpp"
#include "kernbench/runtime/context.hpp"

namespace kernbench {

/// An argument of a kernel that is chosen at run time. A Tensor arrives as a TensorRef.
using KernelArg = std::variant<Index, double, PhysAddr, Tensor>;

/// Kernels by name, for harnesses that choose one at run time.
class KernelRegistry {
 public:
  /// After the TLContext, each parameter is a TensorRef, a PhysAddr, an Index or a double.
  template <class... Params>
  void add(std::string name, Task<> (*kernel)(TLContext&, Params...)) {
    kernels_.add(std::move(name), [kernel](const Call& call) {
      call.require_count(sizeof...(Params));
      return [&]<std::size_t... I>(std::index_sequence<I...> /*positions*/) {
        return call.ctx.launch_on(call.pes, call.name, kernel, call.get<std::decay_t<Params>>(I)...);
      }
      (std::index_sequence_for<Params...>{});
    });
  }

  /// Throws InputError for an unknown name, or for arguments that do not match the kernel's parameters.
  Result launch_on(Context& ctx, const std::vector<PeId>& pes, std::string_view name,
                   const std::vector<KernelArg>& args = {}) const {
    return kernels_.at(name)({ctx, pes, name, args});
  }

  [[nodiscard]] std::vector<std::string> names() const { return kernels_.names(); }

 private:
  struct Call {
    void require_count(std::size_t wanted) const {
      if (args.size() != wanted)
        refuse("takes " + std::to_string(wanted) + " arguments, got " + std::to_string(args.size()));
    }

    template <class Param>
    [[nodiscard]] auto get(std::size_t position) const {
      using Wanted = std::conditional_t<std::is_same_v<Param, TensorRef>, Tensor, Param>;
      if (const auto* value = std::get_if<Wanted>(&args[position])) return *value;
      if constexpr (std::is_same_v<Wanted, double>) {
        if (const auto* whole = std::get_if<Index>(&args[position])) return static_cast<double>(*whole);
      }
      constexpr std::array kinds{"an Index", "a double", "a PhysAddr", "a Tensor"};
      refuse("takes " + std::string(kinds[KernelArg{Wanted{}}.index()]) + " as argument " +
             std::to_string(position + 1) + ", got " + kinds[args[position].index()]);
    }

    [[noreturn]] void refuse(const std::string& problem) const {
      throw InputError("kernel '" + std::string(name) + "' " + problem);
    }

    Context& ctx;
    const std::vector<PeId>& pes;
    std::string_view name;
    const std::vector<KernelArg>& args;
  };

  Registry<std::function<Result(const Call&)>> kernels_{"kernel"};
};

}  // namespace kernbench
