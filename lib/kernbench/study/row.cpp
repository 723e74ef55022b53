#include "kernbench/study/row.hpp"

#include <algorithm>

#include "kernbench/analysis/price.hpp"
#include "kernbench/base/names.hpp"
#include "kernbench/config/scalar.hpp"

namespace kernbench {
namespace {

struct ValueNode {
  Document operator()(Off /*value*/) const { return {}; }
  template <class T>
  Document operator()(const T& value) const {
    return value;
  }
  template <class T>
  Document operator()(const std::vector<T>& values) const {
    return Document::list({values.begin(), values.end()});
  }
};

void add_counters(Document& row, const Result& result) {
  Document& occupancy = row.set("engine_occupancy_ns", Document::map());
  for (const Engine engine : all_engines) occupancy.set(std::string(name_of(engine)), to_ns(result.occupancy[engine]));
  row.set("active_pes", result.active_pes);

  const Counts& counts = result.counts;
  Document& summary = row.set("op_log_summary", Document::map());
  for (const OpType type : all_op_types) summary.set(std::string(name_of(type)), counts.ops[type]);

  for (const auto& [total, key] : Counts::of_operations) {
    if (!key.empty()) row.set_path(key, counts.*total);
  }
  Document& bytes = *row.find("bytes");
  Document& by_tensor = bytes.set("hbm_read_by_tensor", Document::map());
  for (const auto& [tensor, read] : result.hbm_read_by_tensor) by_tensor.set(tensor, read);
  if (!result.memories.empty()) {
    Document& memories = bytes.set("memories", Document::map());
    for (const auto& [name, traffic] : result.memories)
      memories.set(name, Document::map({{"read", traffic.read}, {"write", traffic.written}}));
  }

  row.set("scratch_peak_bytes", result.scratch_peak);
}

void add_operators(Document& row, const Result& result, const std::optional<Topology>& machine) {
  Document& operators = row.set("operators", Document::list());
  for (const OperatorTime& launches : result.operators) {
    Document& entry = operators.push_back(Document::map());
    entry.set("name", launches.name);
    entry.set("count", launches.count);
    entry.set("ns", to_ns(launches.time));
    if (machine) entry.set("energy_pj", result.energy_pj(*machine, launches));
  }
}

void add_energy(Document& row, const Breakdown& energy, Duration latency) {
  Document& parts = row.set("energy_pj", Document::map());
  for (const Breakdown::Part& part : energy.parts) parts.set(part.name, part.amount);
  row.set("power_w", power_w(energy, latency));
}

Document params_document(const std::vector<NamedValue>& params) {
  Document map = Document::map();
  for (const NamedValue& param : params) map.set(param.name, to_document(param.value));
  return map;
}

void add_what_if(Document& row, const std::vector<WhatIf>& answers) {
  Document& list = row.set("what_if", Document::list());
  for (const WhatIf& answer : answers) {
    Document& entry = list.push_back(Document::map({{"key", answer.key}, {"value", answer.value}}));
    entry.set("speedup", answer.error.empty() ? Document{answer.speedup} : Document{});
    entry.set("added_area_mm2", answer.added_area_mm2);
    entry.set("added_cost_usd", answer.added_cost_usd);
    if (answer.error.empty()) {
      entry.set("added_energy_pj", answer.added_energy_pj);
      entry.set("latency_ns", to_ns(answer.latency));
      entry.set("params", params_document(answer.params));
    } else {
      entry.set("error", answer.error);
    }
  }
}

/// Adds the numbers in `map` under their dotted names, and gives their sum if it holds nothing else.
std::optional<double> collect_numbers(const Document& map, const std::string& prefix, Breakdown& numbers) {
  std::optional<double> sum = 0;
  for (const Document& member : map.items()) {
    const std::string name = prefix + member.key();
    const bool is_number = member.kind() == Document::Kind::number;
    std::optional<double> value;
    if (is_number) value = parse_number(member.text());
    if (member.is_map()) value = collect_numbers(member, name + '.', numbers);
    if (value) numbers.parts.push_back({name, *value});
    sum = sum && is_number ? std::optional{*sum + *value} : std::nullopt;
  }
  return sum;
}

void add_explanation(Document& row, const Explanation& explanation, const std::vector<LinkUsage>& usage) {
  Document& path = row.set("critical_path_ns", Document::map());
  for (const ResourceKind kind : all_resource_kinds) {
    path.set(std::string(name_of(kind)), to_ns(explanation.by_resource[kind]));
  }
  row.set("bottleneck", name_of(explanation.bottleneck));
  row.set("explanation", explanation.sentence);

  Document& lines = row.set("critical_path_lines", Document::list());
  for (const Explanation::Line& line : explanation.by_line) {
    Document& entry = lines.push_back(Document::map());
    entry.set("where", line.where);
    entry.set("label", line.label);
    entry.set("ns", to_ns(line.time));
    entry.set("resource", name_of(line.resource));
  }

  Document& links = row.set("links", Document::list());
  for (const LinkUsage& link : usage) {
    Document& entry = links.push_back(Document::map());
    entry.set("name", link.name);
    entry.set("kind", name_of(link.kind));
    entry.set("from", link.from);
    entry.set("to", link.to);
    entry.set("bytes", link.bytes);
    entry.set("utilisation", link.utilisation);
  }
}

}  // namespace

const Value& Row::param(std::string_view wanted) const { return item_named(params, "parameter", wanted).value; }
const Value& Row::field(std::string_view wanted) const { return item_named(findings.fields, "field", wanted).value; }

Document to_document(const Value& value) { return std::visit(ValueNode{}, value); }

Document to_document(const Row& row) {
  Document out;
  out.set("panel", row.panel);
  out.set("name", row.name);
  out.set("params", params_document(row.params));
  out.set("ok", row.ok());
  if (!row.ok()) out.set("error", row.error);

  if (row.result) out.set("latency_ns", row.result->latency_ns());
  if (row.result && row.result->estimate) {
    Document& estimate = out.set("estimate", Document::map());
    estimate.set("error", row.result->estimate_error());
    estimate.set("simulated", row.result->share_simulated());
  }
  if (row.facts.roofline) out.set("roofline_ns", to_ns(*row.facts.roofline));
  if (row.peak_flops_per_ns) out.set("peak", Document::map()).set("flops_per_ns", *row.peak_flops_per_ns);
  if (row.result) {
    add_counters(out, *row.result);
    add_operators(out, *row.result, row.machine);
  }
  if (row.machine) {
    if (row.result) add_energy(out, row.energy_pj(), row.result->latency);
    out.set("area_mm2", area_mm2(*row.machine).total());
    out.set("cost_usd", cost_usd(*row.machine).total());
  }
  if (row.facts.kv_bytes_per_pe) out.set("kv_bytes_per_pe", *row.facts.kv_bytes_per_pe);
  if (row.facts.fits_hbm) out.set("fits_hbm", *row.facts.fits_hbm);
  if (!row.facts.timing_only.empty()) out.set("timing_only", true);
  for (const NamedValue& field : row.findings.fields) out.set_path(field.name, to_document(field.value));
  if (row.result && row.result->explanation) add_explanation(out, *row.result->explanation, row.result->links);
  if (!row.what_if.empty()) add_what_if(out, row.what_if);

  if (const std::optional<Verdict>& check = row.findings.check) {
    Document& verify = out.set("verify", Document::map());
    verify.set("rel_l2", check->error);
    verify.set("tolerance", check->tolerance);
    verify.set("row_rel_l2", check->row_error);
    verify.set("row_tolerance", check->row_tolerance());
    if (!check->passed()) verify.set("failed", check->whole_passed() ? "row" : "whole");
  }
  if (row.result) {
    Document& host = out.set("host", Document::map());
    host.set("events", row.result->host_events);
    host.set("seconds", row.result->host_seconds);
  }
  return out;
}

double number_at(const Row& row, std::string_view field) {
  Breakdown numbers;
  collect_numbers(to_document(row), "", numbers);
  return item_named(numbers.parts, "numeric field", field == "energy" ? "energy_pj" : field).amount;
}

bool is_standard_field(std::string_view name) {
  // Those that sweeps and the tuner add.
  if (name == "set" || name == "command") return true;
  static const Document fullest = [] {
    Row row;
    row.facts = {.roofline = Duration{}, .kv_bytes_per_pe = 0, .fits_hbm = true, .timing_only = "any"};
    row.peak_flops_per_ns = 0;
    row.result.emplace().explanation.emplace();
    row.result->estimate.emplace();
    row.findings.check.emplace();
    row.error = "any";
    row.machine.emplace();
    row.what_if.emplace_back();
    return to_document(row);
  }();
  return fullest.find(name.substr(0, name.find('.'))) != nullptr;
}

}  // namespace kernbench
