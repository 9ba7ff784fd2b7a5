#include <algorithm>
#include <utility>

#include <teq/print.hpp>
#include <teq/transform.hpp>

#include "opt/rewrite/search.hpp"
#include "teq/algebra/product.hpp"

namespace teq::opt {
namespace {

constexpr std::size_t max_products_compared = 16;
/// With fewer, the name costs more than it saves.
constexpr std::size_t least_shared_factors = 3;

Product equal_powers(const Product& a, const Product& b) {
    Product common;
    for (const Power& factor : a.factors)
        if (b.exponent_of(factor.base) == factor.exponent) common.factors.push_back(factor);
    return common;
}

/// The roots with part^k written as one factor in each product that has such a power, if that is
/// shorter. Without `powers`, k must be 1; with it, it must not.
std::vector<Expr> with_part_kept_whole(const std::vector<Expr>& roots, const Product& part,
                                       bool powers) {
    const Graph graph{roots};
    const std::vector<bool> whole = whole_parts(graph, false);
    const auto keep_whole = [&](const Expr& node, std::span<const Expr> operands) {
        Expr rebuilt = rebuild(node, operands);
        if (!is_product(node) || !is_real(node.dtype()) || !whole[*graph.find(node)])
            return rebuilt;
        Product product = Product::of(rebuilt);
        const auto multiple = [&](const Power& p) {
            return product.exponent_of(p.base) / p.exponent;
        };
        const Number k = multiple(part.factors.front());
        if (!k.is_integer() || (powers ? k.magnitude() < 2 : k != 1) ||
            std::ranges::any_of(part.factors, [&](const Power& p) { return multiple(p) != k; }))
            return rebuilt;
        product.multiply(part, -k);
        product.include(part.write(), k);
        return product.write();
    };
    std::vector<Expr> grouped = transform(graph, keep_whole);
    return grouped != roots && formula_size(grouped) < formula_size(roots) ? grouped : roots;
}

}  // namespace

std::vector<Expr> restore_powers(std::vector<Expr> roots, const Graph& written) {
    std::size_t tried = 0;
    for (Graph::Index node = 0; node < written.size() && tried < max_products_compared; ++node) {
        const Expr& power = written[node];
        if (power.op() != Op::pow || !is_product(power.operand(0))) continue;
        const Product base{1, Product::of(power.operand(0)).factors};
        if (base.factors.size() < 2) continue;
        ++tried;
        roots = with_part_kept_whole(roots, base, true);
    }
    return roots;
}

std::vector<Expr> share_product(const std::vector<Expr>& roots) {
    const Graph graph{roots};
    const std::vector<bool> whole = whole_parts(graph, false);
    std::vector<Product> products;
    for (Graph::Index node = 0; node < graph.size() && products.size() < max_products_compared;
         ++node)
        if (whole[node] && is_product(graph[node]) && graph[node].rank() == 0)
            products.push_back(Product::of(graph[node]));
    Product longest;
    for (std::size_t i = 0; i < products.size(); ++i) {
        for (std::size_t k = 0; k < i; ++k) {
            Product common = equal_powers(products[i], products[k]);
            if (common.factors.size() > longest.factors.size()) longest = std::move(common);
        }
    }
    if (longest.factors.size() < least_shared_factors) return roots;
    return with_part_kept_whole(roots, longest, false);
}

}  // namespace teq::opt
