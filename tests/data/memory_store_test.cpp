#include <sys/resource.h>

#include "kernbench/base/random.hpp"
#include "kernbench/data/memory_store.hpp"
#include "support/check.hpp"

namespace kernbench::test {
namespace {

PhysAddr on_pe(Index pe, Bytes offset) { return {{0, 0, pe}, offset}; }

TEST_CASE("the store gives back what was written, by space and address, and all ones elsewhere") {
  MemoryStore memory;
  const HostArray values = HostArray::random({300, 200}, DType::f16, 1);
  for (const Space space : {Space::hbm, Space::tcm}) {
    CHECK(memory.read(space, on_pe(1, 65530), {300, 200}, DType::f16) == HostArray({300, 200}, DType::f16));
    memory.write(space, on_pe(1, 65530), values);
    CHECK(memory.read(space, on_pe(1, 65530), {300, 200}, DType::f16) == values);
    CHECK(memory.read(space, on_pe(1, 65528), 1, DType::f16) == HostArray(1, DType::f16));
    CHECK(memory.read(space, on_pe(1, 65530 + 120000), 9, DType::f16) == HostArray(9, DType::f16));
    CHECK(memory.read(space, on_pe(2, 65530), 9, DType::f16) == HostArray(9, DType::f16));
  }
}

TEST_CASE("the store refuses bytes that no address reaches") {
  MemoryStore memory;
  const PhysAddr last = on_pe(0, PhysAddr::max_offset - 4);
  memory.write(Space::hbm, last, HostArray::zeros(1, DType::f32));
  CHECK(error_of([&] { memory.write(Space::hbm, last, HostArray(2, DType::f32)); }) ==
        "8 bytes at offset 137438953468 do not fit the 128 GiB that a PE's addresses span");
  CHECK(error_of([&] { (void)memory.read(Space::constant, last, 1, DType::i8); }) == "only HBM and TCM hold values");
}

TEST_CASE("shared bytes are equal at any alignment, and part when either side is written") {
  const HostArray values = HostArray::random(200'000, DType::i8, 2);
  const HostArray patch = HostArray::zeros(10, DType::i8);
  HostArray patched = values;
  patched.set_block({70'000, 10}, {0, 1}, patch);
  for (const PhysAddr to : {on_pe(1, 128 * kib), on_pe(1, 64), on_pe(0, 1 * mib)}) {
    MemoryStore memory;
    memory.write(Space::hbm, on_pe(0, 0), values);
    memory.share(on_pe(0, 0), to, 200'000);
    memory.share(on_pe(0, 0), on_pe(2, 0), 200'000);
    CHECK(memory.read(Space::hbm, to + 200'000, 4, DType::i8) == HostArray(4, DType::i8));
    memory.write(Space::hbm, to + 70'000, patch);
    CHECK(memory.read(Space::hbm, to, 200'000, DType::i8) == patched);
    CHECK(memory.read(Space::hbm, on_pe(0, 0), 200'000, DType::i8) == values);
    memory.write(Space::hbm, on_pe(0, 70'000), patch);
    CHECK(memory.read(Space::hbm, on_pe(2, 0), 200'000, DType::i8) == values);
  }
}

TEST_CASE("sharing works between overlapping ranges, and carries never-written bytes too") {
  MemoryStore memory;
  const HostArray values = HostArray::random(200'000, DType::i8, 3);
  memory.write(Space::hbm, on_pe(0, 0), values);
  memory.share(on_pe(0, 0), on_pe(0, 100), 200'000);
  CHECK(memory.read(Space::hbm, on_pe(0, 100), 200'000, DType::i8) == values);
  memory.share(on_pe(5, 0), on_pe(0, 0), 200'100);
  CHECK(memory == MemoryStore{});
}

Index peak_kib() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;  // NOLINT(*-union-access)
}

TEST_CASE("scratch costs the host what is used of it, however far apart that lies") {
  MemoryStore memory;
  const auto before = peak_kib();
  const HostArray values = HostArray::random(1000, DType::i8, 1);
  for (const Bytes offset : {Bytes{0}, 16 * gib - 1000, 8 * gib}) memory.write(Space::tcm, on_pe(0, offset), values);
  CHECK(memory.read(Space::tcm, on_pe(0, 16 * gib - 1000), 1000, DType::i8) == values);
  CHECK((peak_kib() - before) * kib < 32 * mib);
}

TEST_CASE("scratch that is written in any order reads as one flat array does") {
  Random random{5};
  for (int trial = 0; trial < 8; ++trial) {
    MemoryStore memory;
    HostArray flat(4 * mib, DType::i8);
    for (int write = 0; write < 24; ++write) {
      const HostArray values = HostArray::random(random.between(1, 30'000), DType::i8, random.next());
      const Bytes offset = random.below(flat.size() - values.size());
      memory.write(Space::tcm, on_pe(0, offset), values);
      flat.set_block({offset, values.size()}, {0, 1}, values);
    }
    MemoryStore whole;
    whole.write(Space::tcm, on_pe(0, 0), flat);
    CHECK(memory.snapshot().read(Space::tcm, on_pe(0, 0), flat.shape(), DType::i8) == flat);
    CHECK(memory == whole);
  }
}

TEST_CASE("replicas cost the host one copy") {
  MemoryStore memory;
  memory.write(Space::hbm, on_pe(0, 0), HostArray::zeros(16 * mib, DType::i8));
  const auto before = peak_kib();
  for (Index pe = 1; pe < 128; ++pe) memory.share(on_pe(0, 0), on_pe(pe, 64 * kib * pe), 16 * mib);
  CHECK((peak_kib() - before) * kib < 32 * mib);
}

TEST_CASE("a snapshot keeps its values, and stores compare by content") {
  for (const Space space : {Space::hbm, Space::tcm}) {
    MemoryStore memory;
    memory.write(space, on_pe(3, 40), HostArray::random(100, DType::f32, 4));
    MemoryStore copy = memory.snapshot();
    copy.write(space, on_pe(3, 1 * mib), HostArray(5, DType::f32));
    copy.write(space, on_pe(4, 0), HostArray(5, DType::f32));
    CHECK(copy == memory);
    memory.write(space, on_pe(3, 44), HostArray::zeros(1, DType::i8));
    CHECK(copy != memory);
    CHECK(copy.read(space, on_pe(3, 40), 100, DType::f32) == HostArray::random(100, DType::f32, 4));
    CHECK(MemoryStore{} != copy);
    CHECK(copy != MemoryStore{});
  }
}

}  // namespace
}  // namespace kernbench::test
