#include "kernbench/study/result_file.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <ostream>

#include "kernbench/config/topology_file.hpp"
#include "kernbench/study/version.hpp"

namespace kernbench {
namespace {

std::string nested_json(const Document& node, const std::string& indent) {
  return boost::replace_all_copy(to_json(node), "\n", '\n' + indent);
}

}  // namespace

ResultWriter::ResultWriter(std::ostream& out, std::string_view bench, const Topology& topology) : out_(&out) {
  out << "{\n  \"schema\": 1,\n  \"version\": " << json_string(library_version)
      << ",\n  \"bench\": " << json_string(bench) << ",\n  \"topology\": " << nested_json(to_document(topology), "  ")
      << ",\n  \"rows\": [";
}

void ResultWriter::add(const Document& row) {
  *out_ << (first_ ? "\n    " : ",\n    ") << nested_json(row, "    ");
  first_ = false;
}

void ResultWriter::finish() { *out_ << "\n  ]\n}\n"; }

}  // namespace kernbench
