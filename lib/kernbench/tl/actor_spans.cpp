// An Actor's spans, for the trace and for errors.
#include <fmt/format.h>

#include "kernbench/tl/runner.hpp"

namespace kernbench::detail {

void Actor::open_span(std::string_view name, SourceLine line) {
  unwound_spans_.clear();
  unwound_spans_.reserve(spans_.size() + 1);  // Closing a span must not allocate.
  spans_.push_back({std::string(name), line, runner_.simulation().now()});
}

void Actor::close_span() noexcept {
  const OpenSpan& span = spans_.back();
  runner_.report_safely([&](Observer& observer) {
    observer.on_span({span.name, state_.id(), id_, span.start, runner_.simulation().now()});
  });
  if (std::uncaught_exceptions() > 0) unwound_spans_.push_back(std::move(spans_.back()));
  spans_.pop_back();
}

std::string Actor::describe_spans(bool unwound) const {
  std::vector<OpenSpan> spans(spans_.rbegin(), spans_.rend());
  if (unwound) spans.insert(spans.begin(), unwound_spans_.begin(), unwound_spans_.end());
  std::string text;
  for (const OpenSpan& span : spans) text += fmt::format(", in {} at {}", span.name, to_string(span.line));
  return text;
}

}  // namespace kernbench::detail
