// Takes logarithms and ratios of what overflows or underflows, by carrying its exponent apart:
//
//     log(a*exp(x)*sigmoid(y))   becomes   log(a) + x - softplus(-y)
//     logsumexp(log(w) + x)      becomes   log(sum(w*exp(x - m))) + m, with slopes at w = 0
//
// Where a node that can leave a float's range meets a logarithm or a division, it is read as a
// `Scaled`. If that takes more work than the formula as written, it is done only when the formula's
// own value turns out to be extreme.

#include <teq/movement.hpp>
#include <teq/reduce.hpp>

#include "teq/ops/conditions.hpp"
#include "teq/stabilize/names/rules.hpp"
#include "teq/stabilize/passes.hpp"
#include "teq/stabilize/tails/reader.hpp"

namespace teq::stable {
namespace {

/// `careful` where x is too far from 1 for the node to be right as it is written. If terms or
/// factors `may_cancel` in a derivative, that is long before anything overflows.
Expr if_extreme(const Expr& x, const Range& range, bool may_cancel, const Expr& careful,
                const Expr& node) {
    const bool is_double = node.dtype() == DType::f64;
    const int most = may_cancel ? 10 : is_double ? 300 : 30;
    const int least = may_cancel && is_double && !range.is_inverted ? -20 : -most;
    return where(rarely(~((abs(x) > two_to(least)) & (abs(x) < two_to(most)))), careful, node);
}

class Tails {
public:
    explicit Tails(bool for_slopes) : for_slopes_{for_slopes} {}

    Expr operator()(const Expr& node) {
        if (!is_real(node.dtype()) || !node.has_inputs()) return {};
        Expr result = of_logarithm(node);
        if (!result.defined()) result = of_product(node);
        if (!result.defined()) result = of_log_space(node);
        if (!result.defined()) result = of_softmax(node);
        result = result.defined() ? convert(result, node.type()) : node;
        ranges_.note(node, result);
        return result;
    }

private:
    Expr of_logarithm(const Expr& node) {
        const bool has_other_base = node.op() == Op::log2 || node.op() == Op::log10;
        if (node.op() != Op::log && node.op() != Op::log1p && !has_other_base) return {};
        const Expr& x = node.operand(0);
        const Range range = ranges_.known(x);
        if (node.op() == Op::log1p) {
            if (!range.overflows || range.is_slow) return {};
            return where(rarely(x > two_to(20)), plus({1}, careful_.scaled(x)).logarithm(), node);
        }
        if (!range) return {};
        const bool is_cheap = !range.is_dear && !range.has_sum;
        Expr result = (is_cheap ? quick_ : careful_).scaled(x).logarithm();
        if (has_other_base) result = result / log(node.op() == Op::log2 ? 2 : 10);
        return is_cheap ? result
                        : if_extreme(x, range, range.has_sum && !range.is_slow, result, node);
    }

    /// Whether operand i of a product or power may be huge although the node is not.
    [[nodiscard]] bool is_outweighed(const Expr& node, std::size_t i) const {
        const Range own = ranges_.of_operand(node, i);
        if (!own) return false;
        // A huge denominator gives 0, but its slope would be 0*inf.
        const Power power = Power::of(node);
        const bool shrinks = is_product(node)
                                 ? node.op() == Op::div && i == 1
                                 : i == 0 && (power.base == node || power.exponent < 1);
        if (shrinks && ranges_.known(node.operand(i)).overflows &&
            (own.is_slow ? node.op() == Op::pow && power.base == node && own.has_sum
                         : !own.has_axis_sum))
            return true;
        const auto is_bare = [](const Range& range) {
            return !range.has_sum && !range.has_axis_sum && !range.is_slow && !range.is_broadcast;
        };
        for (std::size_t k = 0; k < node.operands().size() && is_product(node) && own.overflows;
             ++k) {
            const Range other = k != i ? ranges_.of_operand(node, k) : Range{};
            if (other.underflows &&
                (own.is_inverted || other.is_inverted || (is_bare(own) && is_bare(other))))
                return true;
        }
        return false;
    }

    Expr of_product(const Expr& node) {
        if (node.op() != Op::mul && node.op() != Op::div && node.op() != Op::pow &&
            node.op() != Op::sqrt)
            return {};
        Range whole;
        Expr extreme;
        int count = 0;
        for (std::size_t i = 0; i < (is_product(node) ? node.operands().size() : 1); ++i) {
            whole.include(ranges_.of_operand(node, i));
            count += ranges_.known(node.operand(i)) ? 1 : 0;
            if (is_outweighed(node, i)) extreme = node.operand(node.op() == Op::div ? 1 : i);
        }
        if (!extreme.defined()) return {};
        const bool is_power = node.op() == Op::pow && Power::of(node).base == node;
        if (!whole.is_dear && !(count > 1 ? whole.has_logarithms : whole.has_functions) &&
            !is_power && !whole.has_sum)
            return quick_.scale(node).value();
        const bool may_cancel =
            count > 1 && !whole.is_slow && (whole.has_sum || whole.has_functions);
        return if_extreme(extreme, ranges_.known(extreme), may_cancel, careful_.scale(node).value(),
                          node);
    }

    /// A function that takes the exponential of a logarithm, which may be that of 0.
    Expr of_log_space(const Expr& node) {
        const Expr& z = node.operand(0);
        if (!ranges_.holds_log(z)) return {};
        Expr careful;
        switch (node.op()) {
            case Op::exp: careful = careful_.exponential(z).value(); break;
            case Op::softplus: careful = plus({1}, careful_.exponential(z)).logarithm(); break;
            case Op::sigmoid:
                careful = over(careful_.exponential(z), plus({1}, careful_.exponential(z))).value();
                break;
            case Op::softmax: careful = careful_.over_axes(node).value(); break;
            case Op::logsumexp:
            case Op::log_softmax: careful = careful_.over_axes(node).logarithm(); break;
            default: return {};
        }
        // The slope 1/w of a logarithm is infinite at 0, and near it cancels in second derivatives.
        const auto is_end = [&](const Expr& x) {
            return !ranges_.holds_log(x) || ranges_.original(x) != x || log_argument(x).defined();
        };
        Expr is_tiny;
        for (const Expr& part : Graph{z, is_end}) {
            const Expr& original = ranges_.original(part);
            if (!ranges_.holds_log(part) || !is_end(part)) continue;
            is_tiny = detail::either(is_tiny, log_argument(original).defined()
                                                  ? any(log_argument(original) < two_to(-20))
                                                  : part.operand(0).operand(0));
        }
        return where(rarely(is_tiny), careful, node);
    }

    /// The slope at an entry that has nearly all the weight is 1 less nearly 1. Taking all entries
    /// relative to that one gives it as a sum of the others. In a batch, some row has larger
    /// slopes.
    [[nodiscard]] Expr of_softmax(const Expr& node) const {
        if ((node.op() != Op::softmax && node.op() != Op::log_softmax) || !for_slopes_ ||
            node.dtype() != DType::f64 || std::ssize(node.attribute<Along>().axes) < node.rank())
            return {};
        const Expr& z = node.operand(0);
        const Expr shares = softmax(z, Axes{});
        const Expr is_top = shares > Number{1, 2};
        return where(rarely(max(shares) > 1 - two_to(-20)),
                     with_operand(node, 0, where(is_top, 0, z - sum(where(is_top, z, 0)))), node);
    }

    bool for_slopes_;
    Ranges ranges_;
    ScaledReader quick_{ranges_, false};
    ScaledReader careful_{ranges_, true};
};

}  // namespace

Pass tails(bool for_slopes) {
    return [pass = std::make_shared<Tails>(for_slopes)](const Expr& node) { return (*pass)(node); };
}

}  // namespace teq::stable
