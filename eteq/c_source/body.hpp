#pragma once

#include <string>
#include <vector>

#include "eteq/c_source/helpers.hpp"
#include "eteq/compiler/loop_ir.hpp"

namespace teq::c_source {

/// The inside of the exported function.
struct Body {
    std::string code;
    /// What each call takes from malloc.
    std::int64_t heap_bytes = 0;
    bool checks_indices = false;
};

/// `buffers` names the inputs and outputs, and has an empty string for each other buffer.
/// `fail` is how the body gives up: a function of an errno value and the outputs.
Body write_body(const compiler::Program& program, std::vector<std::string> buffers,
                const std::string& fail, Names& names, Helpers& helpers);

}  // namespace teq::c_source
