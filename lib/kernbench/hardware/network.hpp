#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "kernbench/hardware/fabric.hpp"
#include "kernbench/hardware/routing.hpp"
#include "kernbench/ops/link_usage.hpp"

namespace kernbench::detail {

/// A fixed wait, and what it is spent on.
struct Latency {
  Duration total{};
  ResourceTimes parts{};

  void add(ResourceKind kind, Duration time) {
    total += time;
    parts[kind] += time;
  }
};

/// What one kind of transfer between two PEs uses, or one to several PEs at once.
struct Path {
  boost::container::small_vector<Capacity*, 5> links;
  /// From the last byte leaving until a read's data or a packet lands, or a write is acknowledged. On a tree, at
  /// the furthest PE.
  Latency after;
  /// For a read, the request and the memory's latency before any data moves. For a packet, its credit's way back.
  Latency back;
  /// The Network's count of marks when it was last used.
  mutable Index used_after_mark = -1;
};

/// The machine's links, each made when a path first uses it.
class Network {
 public:
  enum class Traffic : std::uint8_t { read, write, message };

  struct Route {
    Traffic traffic;
    PeId pe;
    /// The slice's PE, or the receiver.
    PeId other;
    Index noc;
    /// With a shared memory, `other` is the router of one of its banks.
    MemoryId memory = local_memory;
    /// If there are any, a read or a message goes to all of these as one flow, and not to `pe` or `other`.
    std::vector<PeId> receivers{};

    bool operator==(const Route&) const = default;
  };

  explicit Network(const Topology& topology) : topology_(topology), table_(topology) {}

  /// The reference lasts as long as the Network.
  const Path& path(Route route);

  /// Those that have been asked for.
  [[nodiscard]] std::vector<Route> routes() const;

  /// Call before each flow. Only links that have been used cost anything in `mark` and `usage`.
  void use(const Path& path);
  /// Starts counting for `usage`.
  void mark();
  /// The links that carried anything since `mark`, `elapsed` ago, busiest first. Only with `named` are they named.
  [[nodiscard]] std::vector<LinkUsage> usage(Duration elapsed, bool named) const;

 private:
  struct RouteHash {
    std::size_t operator()(const Route& route) const noexcept {
      constexpr std::size_t prime = 1'000'003;
      auto hash = static_cast<std::size_t>(route.traffic) * prime + route.pe;
      for (const PeId pe : route.receivers) hash = hash * prime + pe;
      return hash * prime + route.other;
    }
  };
  struct MarkedLink : Link {
    LinkId id;
    double carried_at_mark = 0;
    bool used = false;
    bool singular = false;
  };

  /// Puts a link at the end of `path`.
  void extend(Path& path, const LinkId& id);
  Path make_path(const Route& route);
  Path make_tree(const Route& route);
  [[nodiscard]] std::string name_of(const LinkId& id) const;

  const Topology& topology_;
  LinkTable table_;
  std::unordered_map<LinkId, MarkedLink, LinkId::Hash> links_;
  std::vector<MarkedLink*> used_;
  Index marks_ = 0;
  std::unordered_map<Route, Path, RouteHash> paths_;
};

}  // namespace kernbench::detail
