#pragma once

#include <span>
#include <string_view>

namespace teq::printing {

/// A function of the language that NumPy lacks, or gives another value at some corner.
struct NumpyHelper {
    /// The name in the language; Python's has an underscore in front.
    std::string_view name;
    std::string_view source;
    /// Another helper that it calls, if any.
    std::string_view needs{};
};

/// Each comes after the one it needs.
std::span<const NumpyHelper> numpy_helpers();

}  // namespace teq::printing
