#include "kernbench/runtime/placement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/icl/interval_map.hpp>
#include <map>
#include <set>

namespace kernbench {
namespace {

void require_no_gap(const std::set<Region>& regions, const Region& whole) {
  using Interval = boost::icl::right_open_interval<Index>;
  using Columns = boost::icl::interval_set<Index, std::less, Interval>;
  const auto block = [](const Region& region) {
    return std::pair{boost::icl::interval<Index>::right_open(region.rows.first, region.rows.end()),
                     Columns{Interval{region.cols.first, region.cols.end()}}};
  };
  // For each row, the columns that no region holds.
  boost::icl::interval_map<Index, Columns> gaps{block(whole)};
  for (const Region& region : regions) gaps.subtract(block(region));
  if (gaps.empty()) return;
  throw InputError(fmt::format("no shard holds row {}, column {}", first(gaps), first(gaps.begin()->second)));
}

void require_inside_shape(PeId pe, const Region& region, const Shape& shape) {
  const Region whole = whole_region(shape);
  if (inside(region.rows, whole.rows) && inside(region.cols, whole.cols) &&
      (shape.rank() == 2 || region.cols == whole.cols)) {
    return;
  }
  throw InputError(fmt::format("PE {}'s shard, {} rows from {} and {} columns from {}, lies outside shape {}", pe,
                               region.rows.count, region.rows.first, region.cols.count, region.cols.first,
                               to_string(shape)));
}

struct Resolver {
  Sharding operator()(const DPPolicy& policy) const {
    const auto cut = [](const char* field, Index count, Index most, Split split) {
      if (count >= 1 && count <= most) return Cut{split, count};
      throw InputError(fmt::format("DPPolicy's {} must be from 1 to {} on this machine, got {}", field, most, count));
    };
    const std::vector cuts{cut("num_sips", policy.num_sips, topology.system.sips, policy.sip),
                           cut("num_cubes", policy.num_cubes, topology.cubes_per_sip(), policy.cube),
                           cut("num_pes", policy.num_pes, topology.pes_per_cube(), policy.pe)};
    std::vector<PeId> pes;
    for (Index cube = 0; cube < policy.num_sips * policy.num_cubes; ++cube) {
      for (Index pe = 0; pe < policy.num_pes; ++pe) {
        pes.push_back(topology.pe_id({cube / policy.num_cubes, cube % policy.num_cubes, pe}));
      }
    }
    return Layout{pes, cuts}.of(shape);
  }

  Sharding operator()(const Layout& layout) const { return layout.of(shape); }

  Sharding operator()(const std::vector<Shard>& shards) const {
    std::vector<Part> parts;
    for (const auto& [pe, region] : shards) {
      require_inside_shape(pe, region, shape);
      parts.emplace_back(pe, region.rows, region.cols);
    }
    return (*this)(parts);
  }

  Sharding operator()(const std::vector<Part>& parts) const {
    for (const Part& part : parts) {
      if (part.term < 0 || part.term >= std::ssize(parts)) {
        throw InputError(fmt::format("PE {} holds term {}; a sum's terms count up from 0", part.pe, part.term));
      }
    }
    Sharding sharding = (*this)(Sharding{shape, parts});
    require_covered(sharding);
    return sharding;
  }

  Sharding operator()(const Sharding& sharding) const {
    if (sharding.shape() != shape) {
      throw InputError(
          fmt::format("its shape is {}, but its Sharding is of {}", to_string(shape), to_string(sharding.shape())));
    }
    if (sharding.parts().empty()) throw InputError("a placement needs at least one shard");
    for (const Part& part : sharding.parts())
      require_inside_shape(part.pe, {part.rows.span(), part.cols.span()}, shape);
    return sharding;
  }

  const Topology& topology;
  const Shape& shape;
};

}  // namespace

// Blocks may overlap, and are searched for a gap. Scattered parts are counted, which costs nothing for each stretch.
void require_covered(const Sharding& sharding) {
  struct Term {
    std::set<Region> regions;
    double elements = 0;
    bool scattered = false;
  };
  std::vector<Term> terms(sharding.terms());
  for (const std::vector<const Part*>& replicas : sharding.replicas()) {
    const Part& part = *replicas.front();
    Term& term = terms[part.term];
    term.regions.insert({part.rows.span(), part.cols.span()});
    term.elements += static_cast<double>(part.size());
    term.scattered = term.scattered || !part.rows.contiguous() || !part.cols.contiguous();
  }
  const Index size = sharding.shape().size();
  for (const Term& term : terms) {
    require_no_gap(term.regions, whole_region(sharding.shape()));
    if (term.scattered && term.elements < static_cast<double>(size)) {
      throw InputError(fmt::format("the shards hold {} of its {} elements", term.elements, size));
    }
  }
}

const Positions& inner_positions(const Sharding& a, const Part& of_a, const Part& of_b) {
  return a.shape().rank() == 2 && of_a.cols.size() < of_b.rows.size() ? of_a.cols : of_b.rows;
}

Sharding product_layout(const Sharding& a, const Sharding& b) {
  const Index depth = b.shape()[0];
  std::map<Positions, Index> terms;
  Index summed = 0;
  std::vector<Part> parts;
  for (const Part& of_b : b.parts()) {
    const Part* of_a = a.part_of(of_b.pe);
    Part& part = parts.emplace_back(of_b.pe, Range{}, Range{});
    if (of_a == nullptr || of_a->rows.empty() || of_b.cols.empty()) continue;
    const Positions& inner = inner_positions(a, *of_a, of_b);
    if (inner.empty() && depth > 0) continue;
    const auto [term, fresh] = terms.try_emplace(inner, std::ssize(terms));
    summed += fresh ? inner.size() : 0;
    part = {of_b.pe, of_a->rows, of_b.cols, term->second};
  }
  Sharding product{{a.shape()[0], b.shape()[1]}, std::move(parts)};
  try {
    require_covered(product);
    if (summed != depth && product.shape().size() > 0) {
      throw InputError(fmt::format("the PEs' shares of the inner axis come to {}, not {}", summed, depth));
    }
  } catch (const InputError& error) {
    throw InputError(
        fmt::format("the factors' layouts do not give the whole product ({}): every block of it needs a PE "
                    "with those rows of the first and those columns of the second; reshard one first",
                    error.what()));
  }
  return product;
}

Placement Placement::in(std::string memory) const {
  Placement moved = *this;
  moved.memory_ = std::move(memory);
  moved.shares_replicas_ = false;
  return moved;
}

Placement Placement::shared_in(std::string memory) const {
  Placement moved = in(std::move(memory));
  moved.shares_replicas_ = true;
  return moved;
}

Sharding Placement::resolve(const Topology& topology, const Shape& shape) const {
  if (shape.rank() < 1 || shape.rank() > 2) {
    throw InputError(
        fmt::format("a tensor has one or two axes, got {}; fold the leading axes into rows", to_string(shape)));
  }
  static_cast<void>(shape.size());  // Throws for a negative or absurd size.
  Sharding sharding = std::visit(Resolver{topology, shape}, rule_);
  for (const PeId pe : sharding.pes()) topology.require_pe(pe);
  return sharding;
}

}  // namespace kernbench
