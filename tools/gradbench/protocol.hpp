#pragma once

#include <iosfwd>

namespace gradbench {

/// Answers each line of `messages` with one line of `responses`. A request that cannot be served
/// gets `"success": false`; a line that is no message has no id to answer, and throws ValueError.
void serve(std::istream& messages, std::ostream& responses);

}  // namespace gradbench
