#pragma once

// Internal: not installed.

#include <functional>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "kernbench/ops/op.hpp"

namespace kernbench::detail {

/// A DMA's read or write of HBM.
struct HbmAccess {
  CommandId command = 0;
  SourceLine line{"", 0};
  Time end{};
  std::int32_t pe = 0;
  bool writes = false;
};

/// For each byte of one HBM slice, a launch's last write and the reads since.
class AccessHistory {
 public:
  struct Race {
    HbmAccess earlier;
    /// The first byte that both touch.
    Bytes offset = 0;
  };
  /// Whether an earlier command is ordered before the access being added.
  using Ordered = std::function<bool(CommandId)>;

  /// Records `access`, unless it races with an earlier one.
  std::optional<Race> add(const View& view, const HbmAccess& access, const Ordered& ordered);

 private:
  /// Sorted by PE.
  using Reads = std::vector<HbmAccess>;

  /// Bytes with one history.
  struct Cell {
    Bytes end = 0;
    std::optional<HbmAccess> write{};
    Reads reads{};
  };
  using Cells = std::map<Bytes, Cell>;

  /// Until a tensor is written, its reads cannot race, and are kept by view rather than by byte. Inputs are never
  /// written, and a strided tile of one would otherwise cost a cell for each row.
  struct Tensor {
    struct ViewOrder {
      static auto key(const View& v) {
        return std::tie(v.address, v.rows, v.cols, v.row_stride, v.col_stride, v.dtype);
      }
      bool operator()(const View& a, const View& b) const { return key(a) < key(b); }
    };

    bool written = false;
    std::map<View, Reads, ViewOrder> reads;
  };

  static void add_read(Reads& reads, const HbmAccess& read, const Ordered& ordered);
  void mark_written(Tensor& tensor);
  /// Splits and adds cells, so that those from the one returned cover exactly `[first, end)`.
  Cells::iterator cover(Bytes first, Bytes end);
  /// Returns the first cell at or after `offset`.
  Cells::iterator split(Bytes offset);
  std::optional<Race> add_run(Bytes first, Bytes end, const HbmAccess& access, const Ordered& ordered);

  Cells cells_;
  /// By `View::owner`.
  std::map<std::uint32_t, Tensor> tensors_;
  /// A raw address may lie in any tensor.
  bool raw_written_ = false;
};

}  // namespace kernbench::detail
