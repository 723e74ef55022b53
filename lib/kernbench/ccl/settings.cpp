#include "kernbench/ccl/settings.hpp"

#include <algorithm>

#include "kernbench/ccl/algorithm.hpp"
#include "kernbench/ccl/pipe.hpp"
#include "kernbench/config/config_reader.hpp"
#include "kernbench/config/document_file.hpp"

namespace kernbench::ccl {
namespace {

constexpr Bounds chunk_kib_bounds{0, 1 << 30};
constexpr Bounds window_bounds{1, 1024};

}  // namespace

Settings read_settings(const Document& document, const Settings& defaults, const AlgorithmRegistry& algorithms) {
  ConfigReader in{document};
  Settings settings = defaults;
  if (const auto name = in.find<std::string>("algorithm")) {
    settings.algorithm = in.child("algorithm").locating([&] { return algorithms.entry(*name).name; });
  }
  settings.chunk_kib = in.optional<Index>("chunk_kib", defaults.chunk_kib, chunk_kib_bounds);
  settings.window = in.optional<Index>("window", defaults.window, window_bounds);
  in.reject_unread_keys();
  return settings;
}

Settings load_settings(const std::string& path, const Settings& defaults, const AlgorithmRegistry& algorithms) {
  return read_settings(read_document(path), defaults, algorithms);
}

Settings resolve(Settings settings, const Topology& topology, const AlgorithmRegistry& algorithms) {
  settings.algorithm = algorithms.entry(settings.algorithm).name;
  naming_errors("chunk_kib", [&] { chunk_kib_bounds.require(static_cast<double>(settings.chunk_kib)); });
  naming_errors("window", [&] { window_bounds.require(static_cast<double>(settings.window)); });
  if (settings.chunk_kib == 0) {
    const Index fitting = topology.pe.tcm.scratch_kib / 4 / Pipe::buffers_for(settings.window);
    settings.chunk_kib = std::clamp<Index>(fitting, 1, topology.pe.ipcq.slot_kib);
  }
  return settings;
}

Bytes scratch_needed(const Settings& resolved) { return Pipe::buffers_for(resolved.window) * resolved.chunk_kib * kib; }

}  // namespace kernbench::ccl
