#pragma once

#include <string>

#include "kernbench/ops/step.hpp"

namespace kernbench {

/// What crossed one link, port or HBM slice during a launch.
struct LinkUsage {
  /// "sip0.cube0.pe0->sip0.cube0.pe1", "sip0.cube0.pe0.hbm", "sip0.cube0.pe0.port_in", "sip0.cube0.pe0->switch".
  std::string name;
  ResourceKind kind = ResourceKind::hbm;
  /// The routers at its ends. They are the same for a slice or a port, and -1 stands for the switch.
  PeId from = 0;
  PeId to = 0;
  /// On the wire, so rounded up to bursts.
  Bytes bytes = 0;
  /// `bytes` over what it could have carried in the launch's latency.
  double utilisation = 0;
};

}  // namespace kernbench
