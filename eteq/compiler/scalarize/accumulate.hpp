#pragma once

#include "eteq/compiler/scalarize/scalarized.hpp"

namespace teq::compiler {

/// The same results by whichever order of accumulation costs least on this target, with each short
/// batch either in lanes or written out row by row.
Scalarized choose_accumulation(Scalarized graph, const Target& target);

}  // namespace teq::compiler
