#pragma once

#include <string>
#include <string_view>

namespace teq::printing {

/// A name in LaTeX, with its subscript apart so that indices can join it.
struct LatexName {
    std::string base;
    std::string subscript{};

    [[nodiscard]] std::string with(std::string_view indices = {}) const;
};

/// `theta1` as \theta_{1}, `v_max` as v_{\mathrm{max}}, `x_hat` as \hat{x}.
LatexName latex_name(std::string_view name);
/// Any text, character for character, in a form that is safe within \text or its like.
std::string latex_text(std::string_view text);

}  // namespace teq::printing
