#pragma once

#include <iosfwd>
#include <vector>

#include "kernbench/ops/observer.hpp"

namespace kernbench {

/// Keeps every Op, in the order they took effect, which is what `replay` needs.
class OpLog : public Observer {
 public:
  void on_op(const Op& op) override { ops_.push_back(op); }

  [[nodiscard]] const std::vector<Op>& ops() const { return ops_; }
  void clear() { ops_.clear(); }

 private:
  std::vector<Op> ops_;
};

/// Writes each Op as a JSON object on a line of its own; docs/explain.md lists the fields.
/// `out` must outlive this, and its owner checks it for errors.
class OpLogWriter : public Observer {
 public:
  OpLogWriter(std::ostream& out, const Topology& topology) : out_(out), topology_(topology) {}

  void on_op(const Op& op) override;

 private:
  std::ostream& out_;
  Topology topology_;
};

}  // namespace kernbench
