// Writes a term as an expression. Contractions are closed first. The factors that are left are
// grouped into layers with the same labels, and multiplied: u[i] v[j] w[j] has the layers u and
// v*w, and becomes outer(u, v*w). Any diagonal or broadcast goes outermost.

#include <algorithm>
#include <utility>

#include <teq/linalg.hpp>
#include <teq/op_table.hpp>
#include <teq/pointwise.hpp>

#include "opt/tensor/terms.hpp"
#include "teq/algebra/insertion_sort.hpp"

namespace teq::opt {
namespace {

bool is_suffix(const Labels& labels, const Labels& frame) {
    return labels.size() <= frame.size() &&
           std::equal(labels.rbegin(), labels.rend(), frame.rbegin());
}

bool only_divides(const Product& product) {
    return product.coefficient == 1 && std::ranges::all_of(product.factors, [](const Power& p) {
               return p.exponent.sign() < 0;
           });
}

/// The value, whose axes have these labels, made ready to broadcast against the term's output.
Expr aligned(const Expr& value, const Labels& labels, const Term& term) {
    if (is_suffix(labels, term.output)) return value;
    Labels frame{std::ranges::find_first_of(term.output, labels), term.output.end()};
    Shape shape = term.shape_of(frame);
    for (std::size_t axis = 0; axis < frame.size(); ++axis)
        if (!contains(labels, frame[axis])) shape[axis] = 1;
    return einsum({value}, {labels}, frame, shape);
}

Product reciprocal(Product product) {
    for (Power& factor : product.factors) factor.exponent = -factor.exponent;
    return product;
}

/// Multiplies the small layers first, and leaves divisions for last.
Expr layers_for_work(std::vector<Layer> layers, const Term& term, const Rewriter& rewriter) {
    const auto cost = [](const Layer& layer) { return layer.labels.size(); };
    insertion_sort(layers, {}, cost);
    // A lone sign stays outside, where a sum or another sign can take it.
    const bool is_sign =
        !layers.empty() && layers[0].product.factors.empty() && layers[0].product.coefficient == -1;
    if (layers.size() > 2 && layers[0].labels.empty() && !is_sign) {
        Product& scalars = layers[0].product;
        layers[1].product.coefficient = scalars.coefficient;
        layers[1].product.factors.insert(layers[1].product.factors.begin(), scalars.factors.begin(),
                                         scalars.factors.end());
        layers.erase(layers.begin());
    }
    Product whole;
    if (layers.size() == 2 && layers[0].labels.empty() && layers[0].product.coefficient == -1)
        std::swap(whole.coefficient, layers[0].product.coefficient);
    for (const auto& [labels, product] : layers) {
        if (labels.empty() && product.factors.empty()) {
            whole.coefficient = whole.coefficient * product.coefficient;
            continue;
        }
        const bool divides = only_divides(product);
        const Expr value = write_elementwise(divides ? reciprocal(product) : product, rewriter);
        whole.factors.push_back({aligned(value, labels, term), divides ? -1 : 1});
    }
    return write_elementwise(whole, rewriter);
}

/// Whether a textbook would write the layers with outer or diag, or else they need an einsum.
bool reads_as_einsum(std::span<const Layer> layers, const Term& term) {
    if (layers.size() < 2) return false;
    if (term.output.size() > 2) {
        return std::ranges::count_if(layers, [&](const Layer& layer) {
                   return !is_suffix(layer.labels, term.output) && !only_divides(layer.product);
               }) > 1;
    }
    const auto is_matrix = [](const Layer& layer) { return layer.labels.size() == 2; };
    if (std::ranges::count_if(layers, is_matrix) > 1) return false;
    return std::ranges::all_of(layers, [&](const Layer& layer) {
        if (only_divides(layer.product)) return false;
        if (!is_matrix(layer)) return true;
        const auto& [base, exponent] = layer.product.factors.front();
        return layer.product.factors.size() == 1 && exponent == 1 &&
               base.info().family != Family::pointwise;
    });
}

Expr layers_for_length(std::vector<Layer> layers, const Term& term) {
    Product whole;
    for (Layer& layer : layers) {
        whole.coefficient = whole.coefficient * std::exchange(layer.product.coefficient, 1);
        if (layer.labels.empty()) whole.multiply(layer.product);
    }
    std::erase_if(layers, [](const Layer& l) { return l.labels.empty() || l.product.is_one(); });
    if (reads_as_einsum(layers, term)) {
        insertion_sort(layers, {}, [&](const Layer& layer) {
            const auto place = [&](int label) { return std::ranges::find(term.output, label); };
            const auto [first, last] = std::ranges::minmax(layer.labels, {}, place);
            return std::pair{place(first), place(last)};
        });
        Term chain{1, {}, term.output, term.sizes};
        for (const Layer& layer : layers) {
            chain.factors.push_back({layer.product.write(), layer.labels});
            // diag(v) @ A @ B needs no brackets.
            if (layer.labels.size() == 2 && term.output.size() == 2 &&
                is_contraction(chain.factors.back().base))
                chain.open_einsum(chain.factors.size() - 1);
        }
        whole.include(einsum_of(chain.factors, chain.output), 1);
        return whole.write();
    }
    for (const auto& [labels, product] : layers) {
        if (is_suffix(labels, term.output))
            whole.multiply(product);
        else if (only_divides(product) && layers.size() > 1)
            whole.include(aligned(reciprocal(product).write(), labels, term), -1);
        else
            whole.include(aligned(product.write(), labels, term), 1);
    }
    return whole.write();
}

/// A term with no summed labels, whose output labels are distinct and all in use.
Expr write_dense(const Term& term, const Rewriter& rewriter) {
    std::vector<Layer> layers = layers_of(term.factors, rewriter);
    auto scalars = std::ranges::find(layers, Labels{}, &Layer::labels);
    if (scalars == layers.end() && term.coefficient != 1) scalars = layers.emplace(layers.begin());
    if (scalars != layers.end())
        scalars->product.coefficient = scalars->product.coefficient * term.coefficient;
    const Expr value = rewriter.for_length() ? layers_for_length(std::move(layers), term)
                                             : layers_for_work(std::move(layers), term, rewriter);
    // Factors may have cancelled, and taken their axes with them.
    return with_type(value, {value.dtype(), term.shape_of(term.output)});
}

/// A term with no summed labels: the product of what varies, under a view that spreads it out.
Expr write_spread(Term term, const Rewriter& rewriter) {
    Labels used = distinct(term.output);
    std::erase_if(used, [&](int label) { return term.uses_of(label) == 0; });
    if (used == term.output) return write_dense(term, rewriter);

    const auto is_tensor = [](const IndexedFactor& f) { return !f.labels.empty(); };
    Term scalars;
    if (rewriter.for_length() && has_repeats(term.output)) {
        scalars.coefficient = std::exchange(term.coefficient, 1);
        std::ranges::remove_copy_if(term.factors, std::back_inserter(scalars.factors), is_tensor);
        std::erase_if(term.factors, std::not_fn(is_tensor));
    }
    // A sign stands in front of x[:, None], where a sum can take it.
    const auto is_unit_or_used = [&](int label) {
        return term.sizes[label] == 1 || contains(used, label);
    };
    if (rewriter.for_length() && term.coefficient.sign() < 0 && !used.empty() &&
        std::ranges::all_of(term.output, is_unit_or_used)) {
        scalars.coefficient = -1;
        term.coefficient = -term.coefficient;
    }
    // A lone transpose belongs in the view.
    const auto first = std::ranges::find_if(term.factors, is_tensor);
    if (first != term.factors.end() &&
        std::ranges::all_of(term.factors, [&](const IndexedFactor& f) {
            return !is_tensor(f) || f.labels == first->labels;
        }))
        used = distinct(first->labels);

    const Labels output = std::exchange(term.output, used);
    Expr view = einsum({write_dense(term, rewriter)}, {used}, output, term.shape_of(output));
    if (scalars.factors.empty() && scalars.coefficient == 1) return view;
    Product scaled = Product::of(write_dense(scalars, rewriter));
    scaled.include(view, 1);
    return scaled.write();
}

/// Pairs each summed axis of size 1 with an output axis of size 1 that nothing uses.
void reuse_unit_labels(Term& term) {
    for (int label = 0; label < std::ssize(term.sizes); ++label) {
        if (term.sizes[label] != 1 || !term.is_summed(label) || term.uses_of(label) != 1) continue;
        const auto unused = std::ranges::find_if(term.output, [&](int candidate) {
            return term.sizes[candidate] == 1 && term.uses_of(candidate) == 0;
        });
        if (unused != term.output.end()) term.merge_labels(*unused, label);
    }
}

/// A sum over a label that no factor has is a multiplication by its size.
void count_unused_labels(Term& term) {
    for (int label = 0; label < std::ssize(term.sizes); ++label) {
        const Dim& size = term.sizes[label];
        if (size == 1 || !term.is_summed(label) || term.uses_of(label) > 0) continue;
        if (const auto count = size.literal())
            term.coefficient = term.coefficient * *count;
        else
            term.factors.push_back({Expr{size}, {}});
    }
}

}  // namespace

std::vector<Layer> layers_of(const std::vector<IndexedFactor>& factors, const Rewriter& rewriter) {
    std::vector<Layer> layers;
    for (const IndexedFactor& factor : factors) {
        auto layer = std::ranges::find(layers, factor.labels, &Layer::labels);
        if (layer == layers.end()) layer = layers.insert(layer, {factor.labels, {}});
        if (rewriter.for_length())
            layer->product.include(factor.base, factor.exponent);
        else
            layer->product.factors.push_back({factor.base, factor.exponent});
    }
    return layers;
}

Expr write_elementwise(const Product& product, const Rewriter& rewriter) {
    if (rewriter.for_length()) return product.write();
    Expr value;
    for (const auto& [base, exponent] : product.factors)
        if (exponent.sign() > 0) value = value.defined() ? value * base : base;
    const bool scaled_first = !value.defined();
    if (scaled_first) value = product.coefficient;
    for (const auto& [base, exponent] : product.factors)
        if (exponent.sign() < 0) value = value / base;
    if (scaled_first || product.coefficient == 1) return value;
    return product.coefficient == -1 ? -value : Expr{product.coefficient} * value;
}

Expr write(Term term, Rewriter& rewriter) {
    rewriter.spend(4 * term.factors.size());
    reuse_unit_labels(term);
    count_unused_labels(term);
    const auto sums_nothing = [&](int l) { return term.sizes[l] == 0 && term.is_summed(l); };
    if (term.coefficient.sign() == 0 ||
        std::ranges::any_of(Term::ones(term.sizes).output, sums_nothing)) {
        const Shape shape = term.shape_of(term.output);
        return einsum({0}, {{}}, Term::ones(shape).output, shape);
    }

    std::vector<IndexedFactor> closed;
    for (std::vector<IndexedFactor>& group : connected_groups(term)) {
        const Labels& first = group.front().labels;
        if (!has_repeats(first) &&
            std::ranges::none_of(first, [&](int l) { return term.is_summed(l); })) {
            closed.push_back(std::move(group.front()));
            continue;
        }
        Labels free = distinct(term.output);
        std::erase_if(free, [&](int label) {
            return std::ranges::none_of(
                group, [&](const IndexedFactor& f) { return contains(f.labels, label); });
        });
        closed.push_back({write_contraction(term, std::move(group), free, rewriter), free});
    }
    term.factors = std::move(closed);
    return write_spread(std::move(term), rewriter);
}

}  // namespace teq::opt
