#include "kernbench/study/sweep_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "kernbench/config/config_reader.hpp"
#include "kernbench/config/document_file.hpp"
#include "kernbench/config/topology_file.hpp"

namespace kernbench {
namespace {

/// Gathers the keys of `params`, `set` and `zip`, each on an axis of its own until it is zipped.
class AxisReader {
 public:
  explicit AxisReader(const Bench& bench) : bench_(&bench) {}

  void read_params(ConfigReader in) {
    for (const ConfigReader& member : in.members()) read_param(member);
  }

  /// Takes keys written as paths or as nested maps.
  void read_sets(ConfigReader in, const std::string& prefix = "") {
    for (const ConfigReader& member : in.members()) read_set(member, prefix);
  }

  /// A list of names, a list of such lists, or a map of further keys with their values.
  void read_zip(ConfigReader in) {
    if (in.node().is_map()) {
      zip_further_keys(in);
    } else if (in.node().is_list() && !in.node().items().empty() && in.node().items().front().is_list()) {
      for (const ConfigReader& group : in.entries()) zip_named_keys(group);
    } else {
      zip_named_keys(in);
    }
  }

  std::vector<SweepAxis> take() { return std::move(axes_); }

 private:
  void read_param(const ConfigReader& in) {
    const Param& param = *in.locating([&] { return &bench_->param(in.key()); });
    const std::vector<Document>& items = in.node().items();
    const auto is_number = [](const Document& item) { return item.kind() == Document::Kind::number; };
    if (param.kind == Param::Kind::integers && items.size() > 1 && std::all_of(items.begin(), items.end(), is_number)) {
      in.fail("each value of this parameter is a list, so write [[8, 5]] for one point or [[8], [5]] for two");
    }
    for (const ConfigReader& entry : in.entries()) std::ignore = param.read(entry);
    add(in, {param.name, true});
  }

  void read_set(const ConfigReader& in, const std::string& prefix) {
    if (in.node().is_map()) {
      read_sets(in, prefix + in.key() + ".");
    } else {
      add(in, {prefix + in.key(), false});
    }
  }

  void add(const ConfigReader& in, SweptKey key) {
    if (std::count(names_.begin(), names_.end(), key.name) > 0) in.fail("this key is given twice");
    for (const std::string& other : names_) {
      if (other.starts_with(key.name + ".") || key.name.starts_with(other + "."))
        in.fail("this key overlaps '" + other + "'");
    }
    for (const ConfigReader& entry : in.entries()) key.values.push_back(entry.node());
    if (key.values.empty()) in.fail("expected a value or a list of values, got none");
    names_.push_back(key.name);
    axes_.push_back({std::move(key)});
  }

  void zip_further_keys(ConfigReader& in) {
    const auto first = static_cast<std::ptrdiff_t>(names_.size());
    for (const ConfigReader& member : in.members()) {
      if (member.key() == "params") {
        read_params(member);
      } else if (member.key() == "set") {
        read_sets(member);
      } else if (member.node().is_map() || member.key().find('.') != std::string::npos) {
        read_set(member, "");
      } else {
        read_param(member);
      }
    }
    zip(in, {names_.begin() + first, names_.end()});
  }

  void zip_named_keys(const ConfigReader& in) {
    std::vector<std::string> names;
    for (const ConfigReader& entry : in.entries()) names.push_back(entry.as<std::string>());
    zip(in, names);
  }

  void zip(const ConfigReader& in, const std::vector<std::string>& names) {
    SweepAxis joined;
    std::ptrdiff_t position = std::ssize(axes_);
    for (const std::string& name : names) {
      if (std::count(names_.begin(), names_.end(), name) == 0) in.fail(unknown_name("swept key", name, names_));
      const auto alone = std::find_if(axes_.begin(), axes_.end(),
                                      [&](const SweepAxis& axis) { return axis.size() == 1 && axis[0].name == name; });
      if (alone == axes_.end()) in.fail(fmt::format("'{}' is zipped twice", name));
      joined.push_back(std::move(alone->front()));
      position = std::min(position, alone - axes_.begin());
      axes_.erase(alone);
      if (joined.back().values.size() != joined[0].values.size()) {
        in.fail(fmt::format("zipped lists must be equally long, but '{}' has {} values and '{}' has {}", joined[0].name,
                            joined[0].values.size(), name, joined.back().values.size()));
      }
    }
    if (!joined.empty()) axes_.insert(axes_.begin() + position, std::move(joined));
  }

  const Bench* bench_;
  std::vector<SweepAxis> axes_;
  std::vector<std::string> names_;
};

std::string swept_file(const ConfigReader& in, const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / in.as<std::string>();
  if (std::error_code code; !std::filesystem::is_regular_file(path, code)) {
    in.fail(fmt::format("there is no file '{}'", path.string()));
  }
  return path;
}

/// A file, a folder, or a bare name for the bench to look up.
std::string swept_model(const ConfigReader& in, const std::filesystem::path& folder) {
  const std::filesystem::path written = in.as<std::string>();
  std::error_code code;
  if (std::filesystem::exists(folder / written, code)) return folder / written;
  return written.has_parent_path() || written.extension() == ".json" ? swept_file(in, folder) : written.string();
}

Topology swept_topology(const ConfigReader& in, const std::filesystem::path& folder) {
  if (!in.node().is_scalar()) return read_topology(in.node());
  const std::vector<std::string> presets = topology_presets();
  const auto name = in.as<std::string>();
  return load_topology(std::count(presets.begin(), presets.end(), name) > 0 ? name : swept_file(in, folder));
}

RunOptions swept_run_options(ConfigReader& in) {
  RunOptions options;
  ContextOptions& context = options.context;
  context.estimate = in.optional("estimate", false);
  context.reuse = in.optional("reuse", true);
  context.values = !in.optional("timing_only", context.estimate);
  if (context.values && context.estimate) in.child("timing_only").fail("an estimate has no values");
  options.verify = in.optional("verify", context.values);
  if (options.verify && !context.values) in.child("verify").fail("a timing-only sweep has no values to check");
  context.explain = in.optional("explain", false);
  context.sanitize = in.optional("sanitize", false);
  if (context.sanitize && context.estimate)
    in.child("sanitize").fail("an estimate runs only samples, so it cannot be sanitized");
  context.jitter = in.find<Index>("jitter", {.min = 0});
  context.limits.events = in.optional("max_events", context.limits.events, {.min = 1});
  if (const auto ns = in.find<double>("max_time_ns", {1, to_ns(end_of_time) - 1})) context.limits.time = from_ns(*ns);
  return options;
}

}  // namespace

SweepSpec read_sweep(const BenchRegistry& benches, const std::filesystem::path& file) {
  return read_sweep(benches, read_document(file), file.parent_path());
}

SweepSpec read_sweep(const BenchRegistry& benches, const Document& document, const std::filesystem::path& folder) {
  ConfigReader in{document};
  SweepSpec spec;
  const ConfigReader bench_name = in.required_child("bench");
  const auto name = bench_name.as<std::string>();
  const Bench& bench = *bench_name.locating([&] { return &benches.at(name); });
  spec.bench = &bench;

  std::vector<std::string> panels;
  for (const ConfigReader& entry : in.child("panels").entries()) {
    panels.push_back(entry.as<std::string>());
    entry.locating([&] { return &bench.panel(panels.back()); });
  }
  spec.panels = select_panels(bench, panels);
  spec.topology = swept_topology(in.child("topology"), folder);
  if (in.has("model")) spec.model = swept_model(in.child("model"), folder);
  for (const ConfigReader& input : in.child("inputs").members()) {
    input.locating([&] { return &bench.input(input.key()); });
    spec.inputs.push_back({input.key(), swept_file(input, folder)});
  }
  spec.run = swept_run_options(in);

  AxisReader axes{bench};
  axes.read_params(in.child("params"));
  axes.read_sets(in.child("set"));
  axes.read_zip(in.child("zip"));
  spec.axes = axes.take();
  in.reject_unread_keys();
  return spec;
}

}  // namespace kernbench
