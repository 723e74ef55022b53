#pragma once

// Internal: not installed.

#include <boost/icl/split_interval_map.hpp>
#include <map>
#include <memory>
#include <optional>
#include <tuple>
#include <vector>

#include "kernbench/analysis/happens_before.hpp"

namespace kernbench::detail {

/// A DMA's read or write of HBM.
struct HbmAccess {
  /// One for all the stages of a command.
  std::shared_ptr<const HappensBefore::Completion> command;
  SourceLine line{"", 0};
  Time end{};
  std::int32_t pe = 0;
  bool writes = false;

  bool operator==(const HbmAccess& other) const { return command == other.command; }
};

/// For each byte of one HBM slice, a launch's last write and the reads since.
class AccessHistory {
 public:
  struct Race {
    HbmAccess earlier;
    /// The first byte that both touch.
    Bytes offset = 0;
  };
  using Past = HappensBefore::Past;

  /// Records `access`, which comes after `past`, unless it races with an earlier one.
  std::optional<Race> add(const View& view, const HbmAccess& access, const Past& past);
  /// Drops the accesses in `past`, which all later ones must come after. Returns how many are left.
  std::size_t forget(const Past& past);

 private:
  /// Of some bytes that are all alike.
  struct History {
    std::optional<HbmAccess> write{};
    /// Sorted by PE.
    std::vector<HbmAccess> reads{};

    /// Or else gives the access that it races with.
    const HbmAccess* add(const HbmAccess& access, const Past& past);
    std::size_t forget(const Past& past);
    bool operator==(const History&) const = default;
  };

  /// Adding an empty History only cuts cells at its ends, and fills the gaps between them.
  using Cells = boost::icl::split_interval_map<Bytes, History, boost::icl::partial_enricher, std::less,
                                               boost::icl::inplace_identity, boost::icl::inter_section,
                                               boost::icl::right_open_interval<Bytes>>;

  /// A strided tile costs a cell for each row. So a tensor's accesses are kept by view, for as long as no view that was
  /// written shares a byte with another.
  struct Tensor {
    struct ViewOrder {
      static auto key(const View& v) {
        return std::tie(v.address, v.rows, v.cols, v.row_stride, v.col_stride, v.dtype);
      }
      bool operator()(const View& a, const View& b) const { return key(a) < key(b); }
    };

    /// Whether that would still hold after this access. In doubt, false.
    [[nodiscard]] bool stays_apart(const View& view, bool writes) const;

    std::map<View, History, ViewOrder> views;
    Bytes longest_extent = 0;
    bool written = false;
    bool in_cells = false;
  };

  void move_to_cells(Tensor& tensor);
  /// The cells that cover exactly `[first, end)`.
  auto cover(Bytes first, Bytes end) { return cells_.add({{first, end}, {}}).equal_range({first, end}); }
  std::optional<Race> add_run(Bytes first, Bytes end, const HbmAccess& access, const Past& past);

  Cells cells_;
  /// By `View::owner`.
  std::map<std::uint32_t, Tensor> tensors_;
  /// A raw address may lie in any tensor.
  bool raw_read_ = false;
  bool raw_written_ = false;
};

}  // namespace kernbench::detail
