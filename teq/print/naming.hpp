#pragma once

#include <cstddef>
#include <vector>

#include "teq/print/notation.hpp"

namespace teq::printing {

/// Which phrases get a line of their own. No line nests deeper than 100.
class Naming {
public:
    /// For a reader, a phrase is named if that makes the whole shorter; for a machine, if that
    /// saves computing it twice.
    Naming(const Notation& notation, const Ids& roots);

    /// Whether the phrase is written somewhere.
    [[nodiscard]] bool is_used(Id id) const { return uses_[id] > 0; }
    [[nodiscard]] bool is_named(Id id) const { return named_[id] != 0; }
    /// See `formula_size`.
    [[nodiscard]] std::size_t size() const { return size_; }

private:
    /// Counts how often each phrase is written, and returns whether any count rose.
    bool count_uses(const Ids& roots, bool knows_names);
    void choose_names(const Ids& roots);

    const Notation& notation_;
    std::vector<std::uint32_t> uses_;
    std::vector<std::uint8_t> named_;
    std::size_t size_ = 0;
};

}  // namespace teq::printing
