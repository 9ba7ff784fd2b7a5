#include "tests/corners/respell.hpp"

#include <algorithm>
#include <utility>

#include <teq/teq.hpp>

namespace teq::test {
namespace {

bool is_pair(const Expr& node, Op op) { return node.op() == op && node.operands().size() == 2; }

Expr only_if(bool applies, const Expr& spelling) { return applies ? spelling : Expr{}; }

// `spell` of the two operands of `part`, if it is such an op.
Expr within(const Expr& part, Op op, const auto& spell) {
    return is_pair(part, op) ? spell(part.operand(0), part.operand(1)) : Expr{};
}

template <class T>
const T& any_of(const std::vector<T>& choices, Random& random) {
    return choices[random.below(std::ssize(choices))];
}

// The root with `part` replaced in just one of the nodes that use it.
Expr replace_one_use(const Expr& root, const Expr& part, const Expr& spelling, Random& random) {
    std::vector<Expr> users;
    for (const Expr& node : Graph{root})
        if (std::ranges::count(node.operands(), part) > 0) users.push_back(node);
    if (users.empty()) return spelling;
    const Expr& user = any_of(users, random);
    std::vector<Expr> operands(user.operands().begin(), user.operands().end());
    *std::ranges::find(operands, part) = spelling;
    return substitute(root, {{user, rebuild(user, operands)}});
}

// The kind of change is drawn before its place, or nearly all would be swaps of operands.
Expr change_once(const Expr& root, Random& random) {
    std::vector<Substitutions> kinds;
    for (const Change& change : all_changes()) {
        Substitutions places;
        for (const Expr& node : Graph{root})
            if (const Expr spelling = change(node); spelling.defined())
                places.emplace_back(node, spelling);
        if (!places.empty()) kinds.push_back(std::move(places));
    }
    const auto& [part, spelling] = any_of(any_of(kinds, random), random);
    // Eigenvalues and eigenvectors must come from the same decomposition.
    if (part.op() != Op::eigh && random.one_in(2))
        return replace_one_use(root, part, spelling, random);
    return substitute(root, {{part, spelling}});
}

}  // namespace

Expr Change::operator()(const Expr& node) const {
    if (node.op() != op || !node.has_inputs()) return {};
    if ((op == Op::add || op == Op::mul) && !is_pair(node, op)) return {};
    const Expr spelling = rewrite(node, node.operands().front(), node.operands().back());
    return only_if(spelling != node, spelling);
}

const std::vector<Change>& all_changes() {
    using E = const Expr&;
    static const std::vector<Change> changes{
        {"b + a", Op::add, [](E, E a, E b) { return b + a; }},
        {"b*a", Op::mul, [](E, E a, E b) { return b * a; }},
        {"-b + a", Op::sub, [](E, E a, E b) { return -b + a; }},
        {"-(b - a)", Op::sub, [](E, E a, E b) { return -(b - a); }},
        {"-1*a", Op::neg, [](E, E a, E) { return -1 * a; }},
        {"a*(1/b)", Op::div, [](E, E a, E b) { return a * (1 / b); }},
        {"a*b^-1", Op::div, [](E, E a, E b) { return a * pow(b, -1); }},
        {"-a/-b", Op::div, [](E, E a, E b) { return -a / -b; }},
        {"x*(y*b)", Op::mul,
         [](E, E a, E b) { return within(a, Op::mul, [&](E x, E y) { return x * (y * b); }); }},
        {"x*(y/b)", Op::div,
         [](E, E a, E b) { return within(a, Op::mul, [&](E x, E y) { return x * (y / b); }); }},
        {"a/x/y", Op::div,
         [](E, E a, E b) { return within(b, Op::mul, [&](E x, E y) { return a / x / y; }); }},
        {"x/k + y/k", Op::div,
         [](E, E a, E k) {
             return only_if(!k.has_inputs(),
                            within(a, Op::add, [&](E x, E y) { return x / k + y / k; }));
         }},
        {"k*x - k*y", Op::mul,
         [](E, E k, E b) {
             return only_if(!k.has_inputs(),
                            within(b, Op::sub, [&](E x, E y) { return k * x - k * y; }));
         }},

        {"a*a", Op::pow, [](E, E a, E b) { return only_if(b == 2, a * a); }},
        {"(3*a)^2/9", Op::pow, [](E, E a, E b) { return only_if(b == 2, pow(3 * a, 2) / 9); }},
        {"a*a^2", Op::pow, [](E, E a, E b) { return only_if(b == 3, a * pow(a, 2)); }},
        // A formula here has a variable exponent only over a positive base.
        {"exp(b*log(a))", Op::pow,
         [](E, E a, E b) { return only_if(b.has_inputs(), exp(b * log(a))); }},
        {"a^0.5", Op::sqrt, [](E, E a, E) { return pow(a, 0.5); }},
        {"3*sqrt(a/9)", Op::sqrt, [](E, E a, E) { return 3 * sqrt(a / 9); }},
        {"sqrt(a^2)", Op::abs, [](E, E a, E) { return sqrt(pow(a, 2)); }},
        {"abs(-a)", Op::abs, [](E, E a, E) { return abs(-a); }},
        {"a*sign(a)", Op::abs, [](E, E a, E) { return a * sign(a); }},
        {"sqrt(a @ a)", Op::norm,
         [](E, E a, E) { return a.rank() == 1 ? sqrt(matmul(a, a)) : Expr{}; }},
        {"sum(a^2)^0.5", Op::norm,
         [](E, E a, E) { return only_if(a.rank() == 1, pow(sum(pow(a, 2)), 0.5)); }},
        {"2*norm(a/2)", Op::norm,
         [](E node, E a, E) { return 2 * rebuild(node, std::vector{a / 2}); }},

        {"1/exp(-a)", Op::exp, [](E, E a, E) { return 1 / exp(-a); }},
        {"exp(a/2)^2", Op::exp, [](E, E a, E) { return pow(exp(a / 2), 2); }},
        {"expm1(x)", Op::sub,
         [](E, E a, E b) { return a.op() == Op::exp && b == 1 ? expm1(a.operand(0)) : Expr{}; }},
        {"-log(1/a)", Op::log, [](E, E a, E) { return -log(1 / a); }},
        {"log(2*a) - log(2)", Op::log, [](E, E a, E) { return log(2 * a) - log(Expr{2}); }},
        {"log1p(-y)", Op::log,
         [](E, E a, E) {
             return within(a, Op::sub, [](E x, E y) { return only_if(x == 1, log1p(-y)); });
         }},
        {"log(sum(exp(a)))", Op::logsumexp,
         [](E node, E a, E) { return log(sum(exp(a), node.attribute<Along>().axes)); }},
        {"exp(a)/(exp(a) + 1)", Op::sigmoid, [](E, E a, E) { return exp(a) / (exp(a) + 1); }},
        {"1 - sigmoid(-a)", Op::sigmoid, [](E, E a, E) { return 1 - sigmoid(-a); }},
        {"(exp(a) - exp(-a))/2", Op::sinh, [](E, E a, E) { return (exp(a) - exp(-a)) / 2; }},
        {"(exp(a) + exp(-a))/2", Op::cosh, [](E, E a, E) { return (exp(a) + exp(-a)) / 2; }},
        {"sinh(a)/cosh(a)", Op::tanh, [](E, E a, E) { return sinh(a) / cosh(a); }},
        {"-erf(-a)", Op::erf, [](E, E a, E) { return -erf(-a); }},
        {"1 - erfc(a)", Op::erf, [](E, E a, E) { return 1 - erfc(a); }},

        {"-sin(-a)", Op::sin, [](E, E a, E) { return -sin(-a); }},
        {"2*sin(a/2)*cos(a/2)", Op::sin, [](E, E a, E) { return 2 * sin(a / 2) * cos(a / 2); }},
        {"1 - 2*sin(a/2)^2", Op::cos, [](E, E a, E) { return 1 - 2 * pow(sin(a / 2), 2); }},

        {"where(x != y, b, a)", Op::where,
         [](E node, E condition, E b) {
             return within(condition, Op::equal,
                           [&](E x, E y) { return where(not_equal(x, y), b, node.operand(1)); });
         }},
        {"relu(a)", Op::maximum, [](E, E a, E b) { return only_if(b == 0, relu(a)); }},
        {"eigh((a + a.T)/2)", Op::eigh,
         [](E node, E a, E) { return rebuild(node, std::vector{(a + matrix_transpose(a)) / 2}); }},
    };
    return changes;
}

Expr respell(const Expr& root, Random& random) {
    const Expr once = change_once(root, random);
    return random.one_in(2) ? once : change_once(once, random);
}

}  // namespace teq::test
