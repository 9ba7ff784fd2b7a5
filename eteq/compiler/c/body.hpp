#pragma once

#include <string>
#include <vector>

#include "eteq/compiler/c/helpers.hpp"
#include "eteq/compiler/ir/loop_ir.hpp"

namespace teq::c_source {

/// The inside of the exported function.
struct Body {
    std::string code;
    /// The static functions into which long code is cut.
    std::string parts;
    /// If it can give up, what it then calls with an errno value and the outputs.
    std::string fail;
    /// What each call takes from malloc.
    std::int64_t heap_bytes = 0;
    bool checks_indices = false;
    bool checks_limits = false;
};

/// `buffers` names the inputs and outputs, and has an empty string for each other buffer.
Body write_body(const compiler::Program& program, std::vector<std::string> buffers,
                const std::string& function, Names& names, Helpers& helpers);

}  // namespace teq::c_source
