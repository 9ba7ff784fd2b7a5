#pragma once

#include <span>
#include <string>

#include <teq/evaluate.hpp>
#include <teq/parse.hpp>

#include "tools/derive/input/request.hpp"

namespace command {

/// Values for variables, and the sizes that are given or follow from them.
struct Inputs {
    teq::Bindings values;
    teq::Sizes sizes;
};

/// The sizes that --size gives.
teq::Sizes read_sizes(const teq::Program& program, std::span<const std::string> arguments);
/// The values and sizes that --at gives, added to the `known` sizes. The last for a name counts.
Inputs read_values(const teq::Program& program, std::span<const std::string> arguments,
                   teq::Sizes known);
/// The same, checked against the declarations, and with the sizes that follow from the values.
Inputs read_inputs(const teq::Program& program, std::span<const std::string> arguments,
                   teq::Sizes known);

/// Throws FileError if -o or --split would replace this file, under any of its names.
void protect_input(const Request& request, const std::string& path);
/// The same for the program or model, and for each file of --at.
void protect_inputs(const Request& request);

/// The symbols under the roots that have no value.
std::vector<teq::Expr> unbound_symbols(std::span<const teq::Expr> roots, const Inputs& inputs);
/// Throws ValueError, saying how to give them, if there are any.
void require_values(std::span<const teq::Expr> roots, const Inputs& inputs);

const std::string& name_of(const teq::Expr& symbol);

}  // namespace command
