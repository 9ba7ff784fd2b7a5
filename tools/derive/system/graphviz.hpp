#pragma once

#include <string>
#include <string_view>

namespace command {

/// The picture that Graphviz's `dot` draws of a graph, in a format such as `svg`.
std::string draw(std::string_view graph, std::string_view format);

}  // namespace command
