#include "kernbench/analysis/op_log.hpp"

#include <sstream>

#include "kernbench/config/document_file.hpp"
#include "kernbench/runtime/context.hpp"
#include "support/check.hpp"

namespace kernbench::test {
namespace {

std::vector<Document> parse_op_log(const std::string& text) {
  std::vector<Document> records;
  std::istringstream lines{text};
  for (std::string line; std::getline(lines, line);) records.push_back(parse_document(line, "op.json"));
  return records;
}

TEST_CASE("a line of the op log holds an Op's times to the picosecond, its addresses and its source") {
  Op op;
  op.type = OpType::dma_read;
  op.pe = 13;
  op.in[0] = View::dense(Space::hbm, PhysAddr{{0, 0, 1}, 64}, 3, 5, DType::f16);
  op.out = View::dense(Space::tcm, PhysAddr{{}, 256}, 3, 5, DType::f16);
  op.start = Time{2001};
  op.end = Time{123'456'789'012'345};
  op.command = 7;
  op.line = {"my \"kernels\"\\a.cpp", 42};
  std::ostringstream out;
  OpLogWriter{out, default_topology()}.on_op(op);
  CHECK(out.str() == R"({"component_id":"sip0.cube1.pe5.pe_dma","op_name":"dma_read","op_kind":"memory",)"
                     R"("t_start":2.001,"t_end":123456789012.345,"params":{"src_addr":137438953536,"dst_addr":256,)"
                     R"("bytes":30,"command":7,"source":"my \"kernels\"\\a.cpp:42"}})"
                     "\n");
}

const std::string logged_composite_line = line_of("tl.composite(");
Task<> logged_kernel(TLContext& tl, TensorRef a, TensorRef out) {
  co_await tl.composite({.a = a, .b = a.trans(), .out = out, .epilogue = {relu()}});
  const Tile tile = co_await tl.load(out);
  co_await tl.send(Port::next, tile);
  co_await tl.recv(Port::prev, tile);
}

TEST_CASE("both op logs hold every operation in the order it took effect, with a composite's stages") {
  Context ctx{default_topology()};
  std::ostringstream out;
  OpLogWriter writer{out, ctx.topology()};
  OpLog log;
  ctx.observe(writer);
  ctx.observe(log);
  ctx.wire(0, Port::next, 0, Port::prev);
  ctx.launch("k", logged_kernel, ctx.random({20, 50}, DType::f16, 1, DPPolicy{}),
             ctx.empty({20, 20}, DType::f16, DPPolicy{}));

  const std::vector<Document> records = parse_op_log(out.str());
  REQUIRE(records.size() == log.ops().size());
  std::string sequence;
  for (std::size_t i = 0; i < records.size(); ++i) {
    CHECK(records[i].at("t_end") == Document{to_ns(log.ops()[i].end)});
    const Document* stage = records[i].at("params").find("stage_type");
    sequence += (stage != nullptr ? *stage : records[i].at("op_name")).text() + ' ';
  }
  REQUIRE(sequence == "DMA_READ DMA_READ FETCH GEMM MATH STORE DMA_WRITE dma_read ipcq_copy ipcq_recv ");
  CHECK(records[3].at("op_kind").text() == "gemm");
  CHECK(records[3].at("params").at("k") == Document{50});
  CHECK(records[3].at("params").at("source").text() == logged_composite_line);
  CHECK(records[4].at("params").at("op_kind").text() == "relu");
  CHECK(records[9].at("params").at("peer").text() == "sip0.cube0.pe0");
  CHECK(records[9].at("params").at("message") == records[8].at("params").at("command"));
}

}  // namespace
}  // namespace kernbench::test
