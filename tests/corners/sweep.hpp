#pragma once

#include <functional>
#include <string>
#include <vector>

#include <teq/evaluate.hpp>
#include <teq/parse.hpp>

#include "tests/corners/formulas.hpp"
#include "tests/corners/oracle.hpp"

namespace teq::test {

/// The values of a formula's variables at some distance along its path.
Bindings point_along(const Textbook& formula, double distance);

/// The exact derivatives of a formula all along its path, against which results are judged.
class Sweep {
public:
    struct Verdict {
        int compared = 0;
        int wrong = 0;
        /// The worst point, with both numbers; empty if all are right.
        std::string worst;
    };

    explicit Sweep(const Textbook& formula);

    /// Compares `result` with the derivative of this order, at each point where that exists.
    [[nodiscard]] Verdict judge(int order,
                                const std::function<Tensor(const Bindings&)>& result) const;

private:
    struct Station {
        double distance;
        Bindings point;
        /// Whether this is the start of the path, or rounding has put some entry back there.
        bool at_start;
        Derivatives exact;
    };

    [[nodiscard]] double tolerance(const Station& station, int order) const;

    Textbook formula_;
    std::vector<Station> stations_;
};

}  // namespace teq::test
