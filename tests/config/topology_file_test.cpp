#include "kernbench/config/topology_file.hpp"

#include <cmath>
#include <cstdlib>

#include "kernbench/config/document_file.hpp"
#include "kernbench/ops/address.hpp"
#include "support/check.hpp"

namespace kernbench::test {
namespace {

Topology chip(std::string_view yaml, const std::vector<std::string>& overrides = {}) {
  return read_topology(parse_document(yaml, "chip.yaml"), overrides);
}

std::string chip_refusal(std::string_view yaml, const std::vector<std::string>& overrides = {}) {
  return error_of<InputError>([&] { chip(yaml, overrides); });
}

TEST_CASE("topology.yaml, its built-in copy and Topology{} are one machine, key for key") {
  const std::string file = std::getenv("KERNBENCH_SOURCE") + std::string("/topology.yaml");
  CHECK(to_yaml(read_document(file)) == to_yaml(to_document(Topology{})));
  CHECK(parse_document(preset_text("default"), "default") == to_document(Topology{}));
  CHECK(to_document(load_topology(file)) == to_document(Topology{}));
  CHECK(to_document(chip("")) == to_document(Topology{}));
}

TEST_CASE("every preset loads, and its resolved form reads back the same") {
  for (const std::string& name : topology_presets()) {
    const Document resolved = to_document(load_topology(name));
    CHECK(to_document(chip(to_yaml(resolved))) == resolved);
    CHECK(to_document(read_topology(parse_document(to_json(resolved), "chip.json"))) == resolved);
  }
}

TEST_CASE("a file changes the keys that it has, and overrides come last, in order") {
  const Topology read = chip(
      "system: {sips: '010', network: Switch, link: &fast {bandwidth_gb_s: 1e3, latency_ns: 0.5}}\n"
      "sip: {link: {<<: *fast, latency_ns: 3}}\ncube: {link: *fast}\npe:\n",
      {"cube.link.latency_ns=7", "cube.pes={rows: 3}", "pe.dma.streams=2", " pe.dma.streams = 4"});
  Topology expected;
  expected.system = {10, SystemNetwork::switched, {1000, 0.5}};
  expected.sip.link = {1000, 3};
  expected.cube.link = {1000, 7};
  expected.cube.pes.rows = 3;
  expected.pe.dma.streams = 4;
  CHECK(to_yaml(to_document(read)) == to_yaml(to_document(expected)));
}

TEST_CASE("a wrong topology file is refused with the line, the key and the nearest name") {
  CHECK(
      chip_refusal("sip:\n  link:\n    latncy_ns: 8") ==
      "chip.yaml:3:5: sip.link: unknown key 'latncy_ns'; did you mean 'latency_ns'? Known: bandwidth_gb_s, latency_ns");
  CHECK(chip_refusal("sips: 2") ==
        "chip.yaml:1:1: unknown key 'sips'; did you mean 'sip'? Known: version, host, system, sip, cube, pe, energy, "
        "area, cost, links");
  CHECK(chip_refusal("version: 2") == "chip.yaml:1:1: version: this kernbench reads version 1, not 2");
  CHECK(chip_refusal("system: {sips: 2.5}") == "chip.yaml:1:10: system.sips: expected a whole number, got '2.5'");
  CHECK(chip_refusal("system: {sips: 0}") == "chip.yaml:1:10: system.sips: expected a value from 1 to 512, got 0");
  CHECK(chip_refusal("system: {sips: }") == "chip.yaml:1:10: system.sips: expected a whole number, got nothing");
  CHECK(chip_refusal("system: {sips: true}") == "chip.yaml:1:10: system.sips: expected a whole number, got 'true'");
  CHECK(chip_refusal("system: {sips:2}") == Has{"(write 'key: value', with a space after the colon)"});
  CHECK(chip_refusal("system: {network: rng}") == Has{"system.network: unknown value 'rng'; did you mean 'ring'?"});
  CHECK(chip_refusal("host: {launch_ns: -1}") == Has{"host.launch_ns: expected a value from 0 to 1000000000, got -1"});
  CHECK(chip_refusal("host: {launch_ns: .nan}") == Has{"host.launch_ns: expected a number, got '.nan'"});
  CHECK(chip_refusal("pe: {port_gb_s: 128GB/s}") ==
        Has{"pe.port_gb_s: expected a number, got '128GB/s'; write the number"});
  CHECK(chip_refusal("cube: {pes: 8}") == "chip.yaml:1:8: cube.pes: expected keys such as 'rows', got '8'");
  CHECK(chip_refusal("- 1") == "chip.yaml:1:1: expected keys with values, got a list");
  CHECK(error_of<InputError>([] { load_topology("defualt"); }) ==
        Has{"unknown topology preset 'defualt'; did you mean 'default'?"});
}

TEST_CASE("a wrong override is refused with its own text") {
  CHECK(chip_refusal("", {"pe.dma.stream=2"}) ==
        "--set 'pe.dma.stream=2': pe.dma: unknown key 'stream'; did you mean 'streams'? "
        "Known: setup_cycles, queue_depth, streams");
  CHECK(chip_refusal("", {"system.sips=0"}) ==
        "--set 'system.sips=0': system.sips: expected a value from 1 to 512, got 0");
  CHECK(chip_refusal("", {"system.sips"}) == "--set 'system.sips': expected KEY.PATH=VALUE, such as system.sips=2");
  CHECK(chip_refusal("", {"system.sips.x=1"}) == Has{"system.sips: expected a whole number, got a map"});
  CHECK(chip_refusal("", {"system.sips=2,4"}) == Has{"system.sips: expected a whole number, got '2,4'"});
  CHECK(chip_refusal("", {"system="}) == Has{"system: expected keys such as 'sips', got ''"});
  CHECK(chip_refusal("", {"cube.pes={rows: 1"}).starts_with("--set 'cube.pes={rows: 1': invalid YAML: "));
  CHECK(chip_refusal("", {"system..sips=1"}) == Has{"system: unknown key ''"});
}

TEST_CASE("the largest machines are those that a physical address can name") {
  const auto last_byte = [](const Topology& machine) {
    return PhysAddr{machine.locate(machine.pe_count() - 1), machine.slice_bytes() - 1};
  };
  CHECK(last_byte(chip("system: {sips: 512}")).location().sip == PhysAddr::max_sips - 1);
  CHECK(last_byte(chip("sip: {cubes: {rows: 16, cols: 16}}")).location().cube == PhysAddr::max_cubes - 1);
  CHECK(last_byte(chip("cube: {pes: {rows: 16, cols: 16}}")).location().pe == PhysAddr::max_pes - 1);
  CHECK(last_byte(chip("cube: {hbm: {capacity_gib: 1024}}")).offset() == PhysAddr::max_offset - 1);

  CHECK(chip_refusal("sip: {cubes: {rows: 16, cols: 17}}") ==
        "chip.yaml: sip.cubes: 16 x 17 is more than the limit of 256 cubes in a SIP");
  CHECK(chip_refusal("cube: {pes: {rows: 65}}") ==
        "chip.yaml: cube.pes: 65 x 4 is more than the limit of 256 PEs in a cube");
  CHECK(chip_refusal("cube: {hbm: {capacity_gib: 1032}}") ==
        "chip.yaml: cube.hbm.capacity_gib: each PE's slice would be 129 GiB, more than the limit of 128 GiB");
  CHECK(chip_refusal("system: {sips: 512}", {"sip.cubes.rows=17"}) ==
        "system.sips x sip.cubes x cube.pes: 278528 PEs are more than the limit of 262144");
}

TEST_CASE("a topology built in code is held to the same ranges") {
  Topology topology;
  topology.pe.clock_ghz = std::nan("");
  CHECK(error_of<InputError>([&] { validate(topology); }) ==
        "pe.clock_ghz: expected a value from 0.001 to 1000, got nan");
  topology.cube.pes = {INT64_MAX, INT64_MAX};
  CHECK(error_of<InputError>([&] { validate(topology); }) == Has{"cube.pes.rows: expected a value from 1 to 256"});
}

}  // namespace
}  // namespace kernbench::test
