#include "tests/fuzz/target.hpp"

#include <algorithm>
#include <stdexcept>

#include <teq/attribute.hpp>
#include <teq/evaluate.hpp>
#include <teq/graph.hpp>
#include <teq/transform.hpp>

namespace teq::fuzz {
namespace {

bool has_few_entries(const Shape& shape) {
    double count = 1;
    for (const Dim& size : shape)
        count *= std::max(static_cast<double>(size.literal().value_or(2)), 1.0);
    return count <= 2000;
}

bool is_cheap(const Expr& node) {
    if (const auto* loop = std::get_if<Loop>(&node.attribute()))
        return has_few_entries({loop->length, 100}) && is_small({&loop->body, 1});
    if (const auto* form = std::get_if<Contraction>(&node.attribute()))
        return has_few_entries(form->sizes);
    return has_few_entries(node.shape());
}

}  // namespace

void expect(bool holds, const std::string& claim) {
    if (!holds) throw std::logic_error{"it does not hold that " + claim};
}

bool is_small(std::span<const Expr> roots) {
    const Graph graph{roots};
    return graph.size() <= 150 && std::ranges::all_of(graph, is_cheap);
}

void evaluate_anywhere(const std::vector<Expr>& roots) {
    Sizes sizes;
    const Graph graph{roots};
    for (const Expr& node : graph) {
        const auto* size = std::get_if<Dim>(&node.attribute());
        for (const Dim& each : size != nullptr ? Shape{*size} : node.shape())
            for (const std::string& name : each.names()) sizes[name] = 2;
    }
    const std::vector<Expr> sized = bind_sizes(roots, sizes);
    if (!is_small(sized)) return;
    Bindings values;
    for (const Expr& symbol : free_symbols(sized)) {
        const std::vector<double> ones(element_count(symbol.shape()).value(), 1);
        values.set(symbol, Tensor{ones, extents(symbol.shape())});
    }
    evaluate(sized, values);
}

}  // namespace teq::fuzz
