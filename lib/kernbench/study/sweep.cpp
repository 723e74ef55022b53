#include "kernbench/study/sweep.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <optional>

#include "kernbench/config/config_reader.hpp"
#include "kernbench/config/topology_file.hpp"
#include "kernbench/data/reference_math.hpp"
#include "kernbench/study/digest.hpp"

namespace kernbench {
namespace {

/// A map's members may have dotted keys too.
void assign_path(Document& tree, const std::string& path, const Document& value) {
  if (!value.is_map() || value.items().empty()) return tree.set_path(path, value);
  for (const Document& member : value.items()) assign_path(tree, path + '.' + member.key(), member);
}

bool changes_machine(const SweepAxis& axis) {
  return std::any_of(axis.begin(), axis.end(), [](const SweptKey& key) { return !key.is_param; });
}

const std::string& obstacle_to(const Point& point) {
  return point.facts.not_applicable.empty() ? point.refusal : point.facts.not_applicable;
}

}  // namespace

Sweep::Sweep(SweepSpec spec)
    : spec_(std::move(spec)),
      base_(*spec_.bench, spec_.topology, spec_.model, spec_.inputs),
      size_(std::ssize(spec_.panels)) {
  auto points = static_cast<double>(size_);
  for (const SweepAxis& axis : spec_.axes) points *= static_cast<double>(axis.at(0).values.size());
  if (points > SweepSpec::max_points) {
    throw InputError(fmt::format("the sweep has {:.0f} points, and the limit is {}", points, SweepSpec::max_points));
  }
  size_ = static_cast<Index>(points);
  for (const SweepAxis& axis : spec_.axes) machines_ *= changes_machine(axis) ? std::ssize(axis[0].values) : 1;

  const ContextOptions& context = spec_.run.context;
  common_.set("bench", spec_.bench->name);
  common_.set("values", context.values);
  common_.set("verify", spec_.run.verify);
  common_.set("estimate", context.estimate);
  common_.set("reuse", context.reuse);
  common_.set("explain", context.explain);
  common_.set("sanitize", context.sanitize);
  common_.set("jitter", context.jitter ? Document(*context.jitter) : Document());
  common_.set("max_events", context.limits.events);
  common_.set("max_time_ps", context.limits.time.count());
  const auto note_file = [&](const std::string& role, const std::string& path) {
    std::error_code code;
    files_.push_back({path, std::filesystem::last_write_time(path, code)});
    common_.set(role, file_digest(path));
  };
  const std::filesystem::path model = spec_.model;
  if (std::error_code code; std::filesystem::is_directory(model, code)) {
    note_file("model", model / "config.json");
    for (const std::string& file :
         spec_.bench->model_files ? spec_.bench->model_files(model) : std::vector<std::string>{}) {
      note_file("model's " + file, model / file);
    }
  } else if (std::filesystem::exists(model, code)) {
    note_file("model", model);
  } else if (!model.empty()) {
    common_.set("model", spec_.model);
  }
  for (const Assignment& input : spec_.inputs) note_file("input " + input.name, input.text);
}

const Panel& Sweep::panel_at(Index index) const {
  return *spec_.panels[static_cast<std::size_t>(index) % spec_.panels.size()];
}

std::vector<Sweep::Choice> Sweep::choices_at(Index index) const {
  std::vector<Choice> choices;
  auto stride = static_cast<std::size_t>(size_);
  for (const SweepAxis& axis : spec_.axes) {
    const std::size_t length = axis[0].values.size();
    stride /= length;
    for (const SweptKey& key : axis) {
      choices.push_back({&key, &key.values.at(static_cast<std::size_t>(index) / stride % length)});
    }
  }
  return choices;
}

std::vector<NamedValue> Sweep::params_at(Index index) const {
  std::vector<NamedValue> given;
  for (const auto [key, value] : choices_at(index)) {
    if (key->is_param) given.push_back({key->name, spec_.bench->param(key->name).read(ConfigReader{*value})});
  }
  std::sort(given.begin(), given.end(), [](const NamedValue& a, const NamedValue& b) { return a.name < b.name; });
  return given;
}

Index Sweep::index_along(Index number, bool machine_axes) const {
  Index index = 0;
  Index stride = std::ssize(spec_.panels);
  for (auto axis = spec_.axes.rbegin(); axis != spec_.axes.rend(); ++axis) {
    const Index length = std::ssize(axis->front().values);
    if (changes_machine(*axis) == machine_axes) {
      index += number % length * stride;
      number /= length;
    }
    stride *= length;
  }
  return index;
}

Workload Sweep::new_workload(Index index) const {
  Document changes = Document::map();
  for (const auto [key, value] : choices_at(index)) {
    if (!key->is_param) assign_path(changes, key->name, *value);
  }
  return {base_, changed_topology(spec_.topology, changes)};
}

// It goes machine by machine, so that each is read once, and plans only until it finds a point that can run.
void Sweep::require_runnable(Index threads) const {
  constexpr Index piece = 1024;
  const Index combinations = size_ / std::ssize(spec_.panels);
  const Index settings = combinations / machines_;
  std::atomic<bool> any_runs = false;
  parallel_for(ceil_div(combinations, piece), threads, [&](Index turn) {
    const Index end = std::min((turn + 1) * piece, combinations);
    for (Index machine = turn * piece / settings; machine * settings < end; ++machine) {
      const Index first = index_along(machine, true);
      const Workload blank = new_workload(first);
      for (Index at = std::max(turn * piece, machine * settings);
           at < std::min(end, (machine + 1) * settings) && !any_runs; ++at) {
        const auto workload = std::make_shared<const Workload>(blank);
        const std::vector<NamedValue> given = params_at(first + index_along(at % settings, false));
        for (const Panel* panel : spec_.panels) {
          if (obstacle_to(workload->plan(*panel, given)).empty()) any_runs = true;
        }
      }
    }
  });
  if (!any_runs) throw InputError("no point of the sweep can run: " + obstacle_to(plan(0)));
}

std::shared_ptr<const Workload> Sweep::workload_at(Index index) const {
  const Index combination = index / std::ssize(spec_.panels);
  const std::lock_guard lock{mutex_};
  if (combination != latest_combination_) {
    latest_workload_ = std::make_shared<const Workload>(new_workload(index));
    latest_combination_ = combination;
  }
  return latest_workload_;
}

Point Sweep::plan(Index index) const { return workload_at(index)->plan(panel_at(index), params_at(index)); }

Document Sweep::run(Index index) const {
  const Row row = run_point(plan(index), spec_.run);
  for (const ReadFile& file : files_) {
    if (std::error_code code; std::filesystem::last_write_time(file.path, code) != file.modified) {
      throw Error(fmt::format("'{}' changed during the sweep; run the same command again", file.path));
    }
  }
  return to_document(row);
}

Document Sweep::set_of(Index index) const {
  const Document machine = to_document(workload_at(index)->topology());
  Document set = Document::map();
  for (const Choice& choice : choices_at(index)) {
    if (!choice.key->is_param) set.set(choice.key->name, machine.at_path(choice.key->name));
  }
  return set;
}

std::string Sweep::key_of(Index index) const {
  Document key = common_;
  key.set("panel", panel_at(index).name);
  key.set("topology", to_document(workload_at(index)->topology()));
  Document& params = key.set("params", Document::map());
  for (const NamedValue& given : params_at(index)) params.set(given.name, to_text(given.value));
  return to_json(key, JsonLayout::one_line);
}

std::string Sweep::digest() const {
  Document all = Document::list({common_, to_document(spec_.topology)});
  for (const Panel* panel : spec_.panels) all.push_back(panel->name);
  for (const SweepAxis& axis : spec_.axes) {
    Document& keys = all.push_back(Document::map());
    for (const SweptKey& key : axis) keys.set(key.name, Document::list(key.values));
  }
  return text_digest(to_json(all, JsonLayout::one_line));
}

}  // namespace kernbench
