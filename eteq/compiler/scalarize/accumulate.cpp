// Chooses the order in which a small Jacobian is accumulated. It arrives as a reverse sweep with
// one row for each seed, in which every step multiplies all rows by some slope. Slopes can be
// multiplied with each other first, once for all rows: (u*a)*b + (u*a)*c becomes u*(a*b + a*c). To
// that end a value is held as a combination of a few earlier ones, and is only computed when it has
// more terms than some limit. Several limits are tried. So is writing the rows out one by one,
// which folds the zeros of the seeds but gives up vectors.

#include "eteq/compiler/scalarize/accumulate.hpp"

#include <cmath>

#include "teq/ir/lists.hpp"

namespace teq::compiler {
namespace {

/// Longer batches are data rather than seeds, or at least too long to write out.
constexpr std::int64_t max_seeds = 32;

bool has_seeds(const Scalarized& graph, Batch batch) {
    return batch != none && graph.counts[batch] <= max_seeds;
}

std::vector<bool> find_live(const Scalarized& graph) {
    std::vector<bool> live(graph.scalars.size());
    for (const StoredEntry& store : graph.stores) live[store.value] = true;
    for (ScalarId id = graph.scalars.size(); id-- > 0;)
        if (live[id])
            for (const ScalarId operand : graph.scalars[id].operands) live[operand] = true;
    return live;
}

/// Roughly the instructions of one run. A sum often shares one with a product.
double cost_of(const Scalarized& graph, const Target& target) {
    const std::vector<bool> live = find_live(graph);
    // Exported C names no vectors, but its compiler makes them of the loops over rows.
    const double lanes = std::max(target.vector_bytes / 8, 4);
    const auto vectors = [&](Batch batch) {
        return batch == none ? 1.0 : std::ceil(static_cast<double>(graph.counts[batch]) / lanes);
    };
    double cost = 0;
    std::vector<bool> is_spread(live.size());
    for (ScalarId id = 0; id < graph.scalars.size(); ++id) {
        const Scalar& scalar = graph.scalars[id];
        if (!live[id] || scalar.op == nullptr) continue;
        const bool is_light = scalar.is(Op::add) || scalar.is(Op::sub) || scalar.is(Op::neg);
        cost += vectors(scalar.batch) * (is_light ? 0.6 : scalar.op->facts.cost);
        for (const ScalarId operand : scalar.operands)
            if (graph.scalars[operand].batch != scalar.batch && !graph.scalars[operand].is_leaf() &&
                !is_spread[operand]) {
                is_spread[operand] = true;
                cost += 1;
            }
    }
    for (const StoredEntry& store : graph.stores)
        if (graph.scalars[store.value].kind != Scalar::Kind::constant)
            cost += store.batch == none ? 1 : 1.5 * static_cast<double>(graph.counts[store.batch]);
    return cost;
}

/// A scalar of `from` once more, on other operands. With a `row`, it is that of one row alone.
Entry repeat(const ScalarGraph& from, const Scalar& scalar, std::span<const Entry> operands,
             ScalarGraph& to, std::optional<std::int64_t> row = {}) {
    const auto number = static_cast<std::int64_t>(scalar.number);
    switch (scalar.kind) {
        case Scalar::Kind::constant: return {scalar.number};
        case Scalar::Kind::row_is:
            return row ? Entry{*row == number ? 1.0 : 0.0} : to.row_is(scalar.batch, number);
        case Scalar::Kind::convert: return to.convert(operands[0], scalar.dtype);
        case Scalar::Kind::apply:
            return to.apply(*scalar.op, scalar.dtype, operands,
                            {from[scalar.operands.back()].dtype, scalar.is_sensitive});
        case Scalar::Kind::load: break;
    }
    Load load = from.load_of(scalar);
    for (Affine& position : load.index) position = row ? position.with(0, *row) : position;
    return to.load(std::move(load), scalar.dtype, scalar.batch);
}

Scalarized written_out(const Scalarized& graph) {
    Scalarized result{graph.nodes, graph.counts};
    const std::vector<bool> live = find_live(graph);
    // Each scalar has one entry for each row that is written out.
    std::vector<Few<Entry>> rows(live.size());
    const auto in_row = [&](ScalarId id, std::int64_t row) {
        return rows[id][rows[id].size() == 1 ? 0 : row];
    };
    std::vector<Entry> operands;
    for (ScalarId id = 0; id < graph.scalars.size(); ++id) {
        const Scalar& scalar = graph.scalars[id];
        const bool is_short = has_seeds(graph, scalar.batch);
        for (std::int64_t row = 0; live[id] && row < (is_short ? graph.counts[scalar.batch] : 1);
             ++row) {
            operands.clear();
            for (const ScalarId operand : scalar.operands) operands.push_back(in_row(operand, row));
            rows[id].push_back(repeat(graph.scalars, scalar, operands, result.scalars,
                                      is_short ? std::optional{row} : std::nullopt));
        }
    }
    for (const auto& [node, offset, value, batch, first] : graph.stores) {
        const bool is_short = has_seeds(graph, batch);
        for (std::int64_t row = 0; row < (is_short ? graph.counts[batch] : 1); ++row)
            result.stores.push_back(
                {node, offset,
                 result.scalars.settle(in_row(value, row), graph.scalars[value].dtype),
                 is_short ? none : batch, row});
    }
    return result;
}

class Accumulator {
public:
    Accumulator(const Scalarized& graph, std::size_t max_terms)
        : graph_{graph},
          from_{graph.scalars},
          max_terms_{max_terms},
          result_{graph.nodes, graph.counts},
          to_{result_.scalars},
          entries_(from_.size()),
          combinations_(from_.size()) {}

    Scalarized run() && {
        const std::vector<bool> live = find_live(graph_);
        for (ScalarId id = 0; id < from_.size(); ++id) {
            if (!live[id]) continue;
            const Scalar& scalar = from_[id];
            if (has_seeds(graph_, scalar.batch) && is_real(scalar.dtype) && !scalar.is_sensitive)
                combinations_[id] = combine(scalar);
            if (combinations_[id]) continue;
            const auto operands = mapped(scalar.operands, [&](ScalarId x) { return entry(x); });
            entries_[id] = repeat(from_, scalar, operands, to_);
        }
        for (StoredEntry store : graph_.stores) {
            store.value = to_.settle(entry(store.value), from_[store.value].dtype);
            result_.stores.push_back(store);
        }
        return std::move(result_);
    }

private:
    /// weight*base where the guard holds, and 0 elsewhere even if the base is not finite. A base
    /// that is a condition on the row stands for a row of the identity.
    struct Term {
        ScalarId base;
        Entry weight;
        Entry guard{1};
    };
    using Terms = Few<Term>;

    [[nodiscard]] bool is_unit(ScalarId base) const {
        return to_[base].kind == Scalar::Kind::row_is;
    }

    Entry entry(ScalarId id) {
        if (entries_[id]) return *entries_[id];
        const Arithmetic how{from_[id].dtype};
        Entry total;
        for (const auto& [base, weight, guard] : *combinations_[id])
            if (is_unit(base)) total = to_.select({1, base}, weight, total, how);
        for (const auto& [base, weight, guard] : *combinations_[id])
            if (!is_unit(base))
                total = to_.add(
                    total, to_.select(guard, to_.multiply(weight, {1, base}, how), {}, how), how);
        return *(entries_[id] = total);
    }

    /// The value as a combination of at most `most` terms; nothing if it is the same in all rows.
    std::optional<Terms> terms_of(ScalarId id, std::size_t most) {
        if (combinations_[id] && combinations_[id]->size() <= most) return combinations_[id];
        const Entry whole = entry(id);
        if (whole.is(0)) return Terms{};
        if (to_.batch_of(whole) == none) return std::nullopt;
        return Terms{{whole.scalar, {whole.factor}}};
    }

    Entry logical(Op op, Entry a, Entry b) {
        return to_.apply(info(op), DType::boolean, std::array{a, b}, {DType::boolean});
    }

    Terms sum(Terms terms, const Terms& more, Arithmetic how) {
        for (const Term& term : more) {
            const auto same = std::ranges::find(terms, term.base, &Term::base);
            if (same == terms.end())
                terms.push_back(term);
            else if (same->guard == term.guard)
                same->weight = to_.add(same->weight, term.weight, how);
            else
                *same = {term.base,
                         to_.add(to_.select(same->guard, same->weight, {}, how),
                                 to_.select(term.guard, term.weight, {}, how), how),
                         logical(Op::logical_or, same->guard, term.guard)};
        }
        return terms;
    }

    Terms masked(Terms terms, Entry condition, Arithmetic how) {
        for (auto& [base, weight, guard] : terms) {
            if (is_unit(base))
                weight = to_.select(condition, weight, {}, how);
            else
                guard = logical(Op::logical_and, guard, condition);
        }
        return terms;
    }

    std::optional<Terms> choice(const Scalar& scalar) {
        const Arithmetic how{scalar.dtype};
        const Entry condition = entry(scalar.operands[0]);
        if (to_.batch_of(condition) != none) {
            auto others = terms_of(scalar.operands[2], max_seeds);
            const auto is_other_row = [&](const Term& term) {
                return is_unit(term.base) && term.base != condition.scalar;
            };
            if (!is_unit(condition.scalar) || from_[scalar.operands[1]].batch != none || !others ||
                !std::ranges::all_of(*others, is_other_row))
                return std::nullopt;
            others->push_back({condition.scalar, entry(scalar.operands[1])});
            return others;
        }
        const auto then = terms_of(scalar.operands[1], max_terms_);
        const auto otherwise = terms_of(scalar.operands[2], max_terms_);
        if (!then || !otherwise) return std::nullopt;
        const Entry opposite =
            to_.apply(info(Op::logical_not), DType::boolean, {&condition, 1}, {DType::boolean});
        return sum(masked(*then, condition, how), masked(*otherwise, opposite, how), how);
    }

    /// Nothing if the scalar is not linear in its rows.
    std::optional<Terms> combine(const Scalar& scalar) {
        if (scalar.is(Op::where)) return choice(scalar);
        const Arithmetic how{scalar.dtype};
        const auto negated = [](std::optional<Terms> terms) {
            if (terms)
                for (Term& term : *terms) term.weight = -term.weight;
            return terms;
        };
        if (scalar.is(Op::neg)) return negated(terms_of(scalar.operands[0], max_seeds));
        if (scalar.is(Op::add) || scalar.is(Op::sub)) {
            const auto a = terms_of(scalar.operands[0], max_terms_);
            const auto b = terms_of(scalar.operands[1], max_terms_);
            if (!a || !b) return std::nullopt;
            return sum(*a, scalar.is(Op::sub) ? *negated(b) : *b, how);
        }
        if (!scalar.is(Op::mul) && !scalar.is(Op::div)) return std::nullopt;
        const std::size_t fixed =
            scalar.is(Op::mul) && from_[scalar.operands[0]].batch == none ? 0 : 1;
        if (from_[scalar.operands[fixed]].batch != none) return std::nullopt;
        auto terms = terms_of(scalar.operands[1 - fixed], max_terms_);
        if (terms)
            for (Term& term : *terms)
                term.weight =
                    to_.apply(*scalar.op, scalar.dtype,
                              std::array{term.weight, entry(scalar.operands[fixed])}, how);
        return terms;
    }

    const Scalarized& graph_;
    const ScalarGraph& from_;
    std::size_t max_terms_;
    Scalarized result_;
    ScalarGraph& to_;
    /// Each scalar is an entry, or a combination that becomes one when that is asked for.
    std::vector<std::optional<Entry>> entries_;
    std::vector<std::optional<Terms>> combinations_;
};

}  // namespace

Scalarized choose_accumulation(Scalarized graph, const Target& target) {
    std::int64_t rows = 0;
    for (ScalarId id = 0; id < graph.scalars.size(); ++id)
        if (const Batch batch = graph.scalars[id].batch; has_seeds(graph, batch))
            rows += graph.counts[batch];
    if (rows == 0) return graph;
    for (const StoredEntry& store : graph.stores)
        if (has_seeds(graph, store.batch)) rows += graph.counts[store.batch];

    constexpr std::int64_t max_written_out = 40'000;
    std::optional<Scalarized> best;
    double least = cost_of(graph, target);
    const auto consider = [&](Scalarized other) {
        if (const double cost = cost_of(other, target); cost < least)
            std::tie(least, best) = std::pair{cost, std::move(other)};
    };
    if (rows <= max_written_out) consider(written_out(graph));
    for (const std::size_t max_terms : {1, 2, 3, 4}) {
        Scalarized other = Accumulator{graph, max_terms}.run();
        if (rows <= max_written_out) consider(written_out(other));
        consider(std::move(other));
    }
    return best ? std::move(*best) : std::move(graph);
}

}  // namespace teq::compiler
