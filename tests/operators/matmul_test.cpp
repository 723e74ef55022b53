#include "kernbench/data/verify.hpp"
#include "kernbench/kernels/gemm/kernels.hpp"
#include "kernbench/kernels/gemm/plan.hpp"
#include "kernbench/kernels/gemm/reference.hpp"
#include "kernbench/kernels/gemm/weights.hpp"
#include "kernbench/kernels/reshard/reshard.hpp"
#include "kernbench/kernels/rowwise/elementwise.hpp"
#include "support/kernels.hpp"
#include "support/layouts.hpp"

namespace kernbench::test {
namespace {

gemm::Operands<HostArray> read_back(const Context& ctx, const gemm::Tensors& t) {
  const auto read = [&](const Tensor& tensor) { return tensor ? ctx.to_host(tensor) : HostArray{}; };
  return {read(t.a), read(t.b), {}, read(t.bias), read(t.scale), read(t.residual)};
}

TEST_CASE("a product is right on any grid of any PEs, in mixed types, sanitized and jittered") {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    Random random{seed};
    Topology topology;
    topology.pe.tcm.scratch_kib = std::array{4, 30, 1024}[random.below(3)];
    Context ctx{topology, {.sanitize = true, .jitter = seed}};
    const TileSize size{random.between(1, 70), random.between(1, 150), random.between(1, 90)};
    const TileSize split{random.between(1, 2), random.between(1, 3), random.between(1, 3)};
    const Index group = seed % 2 == 0 ? 16 : size.k;
    const gemm::Work work{size,
                          DType::bf16,
                          std::array{DType::bf16, DType::f8, DType::i8}[seed % 3],
                          DType::f32,
                          parse_epilogue("dequant,bias,scale=0.5,residual", group),
                          group};
    const gemm::Plan plan =
        gemm::make_plan(work, random_pes(random, split.m * split.k * split.n, 140), topology, ctx.cost_model(), split);

    const auto noise = [&](const Sharding& layout, DType dtype) {
      return ctx.random(layout.shape(), dtype, random.next(), layout);
    };
    const gemm::Tensors tensors{noise(plan.layouts.a, work.a_dtype),
                                noise(plan.layouts.b, work.b_dtype),
                                ctx.empty({size.m, size.n}, DType::f32, plan.layouts.out),
                                noise(plan.layouts.bias, DType::f16),
                                noise(plan.layouts.scale, DType::f32),
                                noise(plan.layouts.residual, DType::bf16)};
    const bool streams = topology.pe.tcm.scratch_kib == 1024 && seed % 4 < 2;
    gemm::launch(ctx, tensors, {streams ? gemm::Method::composite : gemm::Method::blocked, work.epilogue});
    CHECK(verify(ctx.to_host(tensors.out), gemm::reference(read_back(ctx, tensors), work.epilogue)).passed());
  }
}

TEST_CASE("a product takes dealt, packed and transposed factors, and the part of a replica that it needs") {
  Context ctx{default_topology(), {.sanitize = true}};
  const std::vector<PeId> pes{3, 0, 8, 200};
  const auto check = [&](const Tensor& a, const Tensor& b, Index terms) {
    const Sharding layout = product_layout(a.sharding(), b.sharding());
    const gemm::Tensors tensors{a, b, ctx.empty(layout.shape(), DType::f32, layout)};
    gemm::launch(ctx, tensors);
    CHECK(layout.terms() == terms);
    CHECK(verify(ctx.to_host(tensors.out), gemm::reference(read_back(ctx, tensors), {})).passed());
  };
  const auto noise = [&](const Shape& shape, const Layout& layout) {
    return ctx.random(shape, DType::f16, shape[0], layout);
  };
  const Tensor everywhere = noise({7, 45}, Layout::replicated(pes));
  check(everywhere, noise({45, 30}, Layout::cols(pes, 2).packed({20, 10})), 1);
  check(everywhere, noise({30, 45}, Layout::rows(pes)).trans(), 1);
  check(everywhere, noise({45, 30}, Layout::rows(pes)), 4);
  check(noise({7, 45}, Layout::cols(pes)), noise({45, 30}, Layout::replicated(pes)), 4);
  check(noise({7, 45}, {pes, {Cut::deal_rows(2), Cut::deal_cols(2, 4)}}),
        noise({45, 30}, {pes, {Cut::replicas(2), Cut::deal_rows(2, 4)}}), 2);
}

TEST_CASE("a user's kernel awaits a product, its sum across PEs and an add in one launch") {
  Context ctx{default_topology(), {.sanitize = true, .jitter = 1}};
  const std::vector<PeId> pes = pe_range(3);
  const gemm::Tensors t{ctx.random({5, 50}, DType::f32, 1, Layout::cols(pes)),
                        ctx.random({50, 7}, DType::f32, 2, Layout::rows(pes)),
                        ctx.empty({5, 7}, DType::f32, Layout::partial(pes))};
  const Tensor sum = ctx.empty({5, 7}, DType::f32, Layout::cols(pes));
  const ReshardPlan plan{t.out.sharding(), sum.sharding()};
  const Teams teams = reshard_teams(ctx, plan);
  const auto fused = [&](TLContext& tl, TensorRef a, TensorRef b, TensorRef terms, TensorRef total) -> Task<> {
    co_await gemm::kernel(tl, {a, b, terms});
    co_await reshard_kernel(tl, plan, teams, terms, total);
    co_await rowwise::add_kernel(tl, total, total, total);
  };
  ctx.launch("fused", fused, t.a, t.b, t.out, sum);
  CHECK(verify(ctx.to_host(sum), gemm::reference(read_back(ctx, t), parse_epilogue("scale=2"))).passed());
}

TEST_CASE("a product of one step takes the sum of its commands") {
  Context ctx{default_topology(), {.values = false}};
  const auto matrix = [&](Index rows, Index cols) { return ctx.zeros({rows, cols}, DType::f16, on_pe0); };
  const auto loads = 110ns + 32ns + 32ns;
  const auto dot = 2ns + 8ns + 18ns + 4ns;
  const auto result = (2ns + 4ns + 4ns) + (110ns + 16ns);
  CHECK(gemm::launch(ctx, {matrix(32, 64), matrix(64, 32), matrix(32, 32)}, {.block = {32, 64, 32}}).latency ==
        loads + dot + result);
}

TEST_CASE("a product names the layout that it needs") {
  Context ctx{default_topology()};
  const std::vector<PeId> pes{0, 1};
  const auto matrix = [&](const Layout& layout) { return ctx.zeros({4, 4}, DType::f32, layout, "x"); };
  const auto refusal = [&](const Layout& a, const Layout& b, const Layout& out, const char* epilogue = "") {
    return error_of<InputError>([&] {
      gemm::launch(ctx, {matrix(a), matrix(b), matrix(out)}, {.epilogue = parse_epilogue(epilogue)});
    });
  };
  CHECK(refusal(Layout::rows(pes), Layout::cols(pes), Layout::rows(pes)) ==
        Has{"the factors' layouts do not give the whole product"});
  CHECK(refusal(Layout::cols(pes), Layout::rows(pes), Layout::replicated(pes)) ==
        Has{"out (tensor 'x') has the wrong layout: PE 1 must hold every row and every column, as term 1 of a sum"});
  CHECK(refusal(Layout::cols({1, 0}), Layout::rows(pes), Layout::partial(pes)) ==
        Has{"a (tensor 'x') has the wrong layout: PE 0 must hold every row and columns 0 to 1"});
  CHECK(refusal(Layout::cols(pes), Layout::rows(pes), Layout::partial(pes), "relu") ==
        Has{"no activation can be applied"});
}

TEST_CASE("per_head matches its reference, with a shared input or transposed, and carries further columns") {
  Context ctx{default_topology(), {.sanitize = true}};
  const Tensor matrices = ctx.random({5, 3 * 4}, DType::f32, 1, Layout::cols({0, 1}, 4));
  for (const auto& [how, inputs] : {std::pair{gemm::PerHead{3}, 3 * 7}, {{3, true}, 5}, {{3, false, true}, 3 * 6}}) {
    const gemm::PerHeadLayouts layouts =
        per_head_layouts({9, inputs}, Layout::replicated({0, 1}).of({9}), matrices.sharding(), how);
    const Tensor x = ctx.random({9, inputs}, DType::f32, 2, layouts.x);
    const Tensor out = ctx.empty(layouts.out.shape(), DType::f32, layouts.out);
    per_head(ctx, x, matrices, out, how);
    CHECK(verify(ctx.to_host(out), per_head_reference(ctx.to_host(x), ctx.to_host(matrices), how)).problem() == "");
  }
}

TEST_CASE("linear refuses an out that would hide partial sums, and scales with no groups") {
  Context ctx{default_topology()};
  const Layout both = Layout::replicated({0, 1});
  const Tensor x = ctx.random({3, 8}, DType::f32, 1, both);
  gemm::Weights weights{ctx.random({8, 5}, DType::f32, 2, Layout::rows({0, 1}))};
  const Tensor copies = ctx.empty({3, 5}, DType::f32, both, "copies");
  CHECK(error_of<InputError>([&] { linear(ctx, x, weights, copies); }) ==
        Has{"linear's out (tensor 'copies') has the wrong layout"});

  const Tensor terms = ctx.empty({3, 5}, DType::f32, Layout::partial({0, 1}));
  linear(ctx, x, weights, terms);
  CHECK(verify(ctx.to_host(terms), gemm::reference({ctx.to_host(x), ctx.to_host(weights.matrix)}, {})).passed());
  weights.scales = ctx.random({1, 5}, DType::f32, 3, both);
  CHECK(error_of([&] { linear(ctx, x, weights, terms); }) == Has{"scales need a group_size"});
}

}  // namespace
}  // namespace kernbench::test
