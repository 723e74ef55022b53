#include <cmath>

#include "attention/trial.hpp"
#include "kernbench/config/document_file.hpp"
#include "kernbench/data/npy.hpp"

namespace kernbench::attention::test {
namespace {

/// ONNX's own test: each element within `1e-7 + rtol * |expected|`.
Index elements_off(const HostArray& found, const HostArray& expected, double rtol) {
  const std::vector<double> a = found.to<double>();
  const std::vector<double> b = expected.to<double>();
  Index count = 0;
  for (std::size_t i = 0; i < a.size(); ++i) count += std::abs(a[i] - b[i]) <= 1e-7 + rtol * std::abs(b[i]) ? 0 : 1;
  return count;
}

StudyOptions onnx_options(const std::string& folder) {
  const Document description = read_document(folder + "case.json");
  const Document& facts = description.at("derived");
  // Without valid lengths, ONNX puts the causal mask's corner at the top left.
  const bool top_left = facts.at("causal_is_bottom_right").text() == "false";
  std::string kv_lens;
  for (const Document& length : facts.at("kv_valid_per_batch").items()) {
    kv_lens += (kv_lens.empty() ? "" : ",") + (top_left ? facts.at("s_q") : length).text();
  }
  StudyOptions options{.params = {{"kv_lens", kv_lens}, {"tile_q", "3"}, {"tile_kv", "2"}},
                       .inputs = {{"q", folder + "Q.npy"}, {"k", folder + "K.npy"}, {"v", folder + "V.npy"}}};
  for (const char* name : {"h_q", "scale", "softcap", "causal"})
    options.params.push_back({name, facts.at(name).text()});
  return options;
}

}  // namespace

TEST_CASE("the ONNX Attention cases pass in every case of prefill and decode" * doctest::test_suite("reference")) {
  const TestFolder scratch;
  for (const std::string name : {"3d_gqa", "4d", "4d_causal", "4d_diff_heads_sizes", "4d_fp16", "4d_gqa",
                                 "4d_gqa_causal", "4d_gqa_causal_nonpad_decode", "4d_gqa_scaled", "4d_gqa_softcap"}) {
    CAPTURE(name);
    const std::string folder = reference_data() + "/onnx_attention/" + name + "/";
    const HostArray expected = read_npy(folder + "Y.npy");
    StudyOptions options = onnx_options(folder);
    options.outputs = {{"o", scratch / "o.npy"}};

    for (const std::string bench : {"gqa-prefill", "gqa-decode"}) {
      // The small group has several KV tiles on a rank, and the default one has more ranks than keys.
      if (bench == "gqa-decode") options.params.insert(options.params.end(), {{"C", "2"}, {"P", "2"}});
      for (const Panel& panel : bench_named(bench).panels) {
        options.panels = {panel.name};
        REQUIRE(rows_of(bench, options).front().error == "");
        const HostArray found = read_npy(scratch / "o.npy");
        REQUIRE(found.shape() == expected.shape());
        CHECK(found.dtype() == expected.dtype());
        CHECK(elements_off(found, expected, 1e-3) == 0);
      }
    }
  }
}

}  // namespace kernbench::attention::test
