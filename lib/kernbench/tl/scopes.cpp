#include "kernbench/tl/scopes.hpp"

#include "kernbench/tl/actor.hpp"

namespace kernbench {

ScratchScope::ScratchScope(detail::Actor& actor, SourceLine line)
    : actor_(actor), mark_(actor.tile_count()), line_(line) {}

ScratchScope::~ScratchScope() { actor_.free_tiles(mark_, line_); }

Span::Span(detail::Actor& actor, std::string_view name, SourceLine line) : actor_(actor) {
  actor.open_span(name, line);
}

Span::~Span() { actor_.close_span(); }

}  // namespace kernbench
