#include "kernbench/config/document_file.hpp"
#include "support/check.hpp"
#include "support/machines.hpp"

namespace kernbench::test {
namespace {

std::string refusal_of_keys(const std::vector<std::string>& overrides) {
  return error_of<InputError>([&] { return machine_with(overrides); });
}

TEST_CASE("memories and links are written as they are read, and --set changes one key of a memory") {
  const Topology machine = machine_with({corner_sram, "cube.memories.dram={capacity_gib: 1, bandwidth_gb_s: 64}",
                                         "cube.memories.sram.latency_ns=7.5", slow_link});
  REQUIRE(machine.cube.memories.size() == 2);
  CHECK(machine.cube.memories[0].latency_ns == 7.5);
  CHECK(machine.cube.memories[0].at == std::vector<Index>{0, 3, 4, 7});
  CHECK(machine.bank_count(machine.memory_named("dram")) == 8);
  const Document written = to_document(machine);
  CHECK(to_document(read_topology(parse_document(to_yaml(written), "again.yaml"))) == written);
  CHECK(to_document(read_topology(parse_document(to_json(written), "again.json"))) == written);
  CHECK(machine_with({slow_link, "links=[]"}).links.empty());
}

TEST_CASE("a memory that cannot be built is refused, with the key at fault") {
  CHECK(refusal_of_keys({corner_sram, "cube.memories.sarm.latency_ns=1"}) ==
        "cube.memories.sarm: a memory needs capacity_gib and bandwidth_gb_s");
  CHECK(refusal_of_keys({corner_sram, "cube.memories.sram.at=[0, 8]"}) ==
        "cube.memories.sram.at: a cube has PEs 0 to 7, not 8");
  CHECK(refusal_of_keys({corner_sram, "cube.memories.sram.at=[3, 3]"}) == Has{"PE 3 is listed twice"});
  CHECK(refusal_of_keys({corner_sram, "cube.memories.sram.at=[]"}) == Has{"expected 'all' or a list"});
  CHECK(refusal_of_keys({corner_sram, "cube.memories.sram.interleave_bytes=0"}) == Has{"expected a value from 1"});
  CHECK(refusal_of_keys({corner_sram, "cube.memories.sram.latncy_ns=1"}) == Has{"did you mean 'latency_ns'?"});
  CHECK(refusal_of_keys({"cube.memories.local.latency_ns=1"}) == Has{"'local' stands for the PEs' own slices"});
  CHECK(refusal_of_keys({"cube.memories={<b>: {latency_ns: 1}}"}) == Has{"a memory's name is a letter"});
  CHECK(error_of([] { return machine_with({corner_sram}).memory_named("sam"); }) == Has{"did you mean 'sram'?"});
}

TEST_CASE("memories and links built in code are held to the same rules") {
  const auto refusal = [](const auto& change) {
    Topology machine = machine_with({corner_sram, slow_link});
    change(machine);
    return error_of<InputError>([&] { validate(machine); });
  };
  CHECK(refusal([](Topology& machine) { machine.cube.memories[0].usd_per_gb = -1; }) ==
        "cube.memories.sram.usd_per_gb: expected a value from 0 to 1000000, got -1");
  CHECK(refusal([](Topology& machine) {
          machine.cube.memories.push_back({"sram", 1, 1});
        }) == "cube.memories: two are named sram");
  CHECK(refusal([](Topology& machine) { machine.cube.memories.resize(17); }) == "a cube may have at most 16 memories");
  CHECK(refusal([](Topology& machine) { machine.links[0].latency_ns = -1; }) ==
        "links: latency_ns: expected a value from 0 to 1000000000, got -1");
}

TEST_CASE("a link that the machine lacks is refused, with those that it has") {
  const auto refusal = [](const std::string& entries) { return refusal_of_keys({"links=[" + entries + "]"}); };
  CHECK(refusal("{from: sip0.cube0.pe3, to: sip0.cube1.pe1, latency_ns: 1}") ==
        "links[0]: there is no link between sip0.cube0.pe3 and sip0.cube1.pe1; sip0.cube0.pe3 is joined to "
        "sip0.cube0.pe2, sip0.cube0.pe7, sip0.cube1.pe0");
  CHECK(refusal("{from: sip0.cube0.pe0, to: switch, latency_ns: 1}") == Has{"there is no link between"});
  CHECK(refusal("{from: sip0.cube0.pe8, to: sip0.cube0.pe0, latency_ns: 1}") == Has{"no PE is named 'sip0.cube0.pe8'"});
  CHECK(refusal("{from: sip0.cube0.pe0.hbm, to: sip0.cube0.pe1, latency_ns: 1}") == Has{"a link ends at a router"});
  CHECK(refusal("{from: sip0.cube0.pe0, to: sip0.cube0.pe1}") == Has{"expected bandwidth_gb_s, latency_ns or both"});
  CHECK(refusal("{from: sip0.cube0.pe0, to: sip0.cube0.pe1, bandwidth_gb_s: 0}") == Has{"expected a value from 0.001"});
  CHECK(refusal("{from: sip0.cube0.pe0, to: sip0.cube0.pe1, latency_ns: 1}, "
                "{from: sip0.cube0.pe1, to: sip0.cube0.pe0, latency_ns: 2}") == Has{"links[1]: the link between"});
  CHECK(refusal_of_keys({slow_link, "sip.cubes={rows: 2, cols: 1}"}) == Has{"there is no link between"});
}

}  // namespace
}  // namespace kernbench::test
