// Translates each node of an expression into a phrase, operands first. Most ops become an operator
// or a call by their row of the table. Einsums and movement have files of their own. For a reader,
// stable forms first give way to their textbook forms. For a machine, casts and conversions are
// spelt out wherever NumPy would otherwise compute in another type.

#include "teq/print/translate.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include <teq/error.hpp>
#include <teq/transform.hpp>

#include "teq/ir/lists.hpp"
#include "teq/ops/type_rules.hpp"
#include "teq/print/contraction.hpp"

namespace teq::printing {
namespace {

/// The shape to which two shapes that fit each other broadcast.
Shape stretched_shape(Shape a, const Shape& b) {
    if (a.size() < b.size()) a.insert(a.begin(), b.size() - a.size(), 1);
    std::transform(b.rbegin(), b.rend(), a.rbegin(), a.rbegin(),
                   [](const Dim& x, const Dim& y) { return x == 1 ? y : x; });
    return a;
}

/// Writes each node of one graph: that of the formulas, or that of a loop's body.
class Translator {
public:
    Translator(Notation& notation, const Graph& graph, Ids parameters = {}, Syntax::Scope scope = 0)
        : notation_{notation}, graph_{graph}, parameters_{std::move(parameters)}, scope_{scope} {}

    Ids run() {
        // Notation adds some phrases of its own.
        if (scope_ == 0) notation_.reserve(graph_.size() + graph_.size() / 2 + 24);
        phrases_.reserve(graph_.size());
        for (Graph::Index node = 0; node < graph_.size(); ++node) {
            operands_.clear();
            for (const Graph::Index operand : graph_.operands(node))
                operands_.push_back(phrases_[operand]);
            phrases_.push_back(write(node));
        }
        return mapped(graph_.roots(), [this](Graph::Index root) { return phrases_[root]; });
    }

private:
    Id write(Graph::Index index) {
        const Expr& node = graph_[index];
        if (node.op() == Op::custom && !notation_.for_reader())
            throw UnsupportedError{"NumPy has no function for the user-defined op " +
                                   node.info().name};
        if (detail::working_dtype(node) == DType::i64) write_constants_as_integers(node);
        switch (node.info().family) {
            case Family::leaf: return leaf(node);
            case Family::pointwise: drop_needless_broadcasts(index); return pointwise(node);
            case Family::contraction: return contraction(index);
            case Family::movement: return movement(node);
            case Family::convolution: return write_convolution(notation_, node, operands_);
            case Family::control: return control(index);
            case Family::reduction: return reduction(node);
            case Family::along_axes: return along_axes(node);
            default: return linear_algebra(node);
        }
    }

    /// `1e18` would be read as a float.
    void write_constants_as_integers(const Expr& node) {
        for (std::size_t i = 0; i < operands_.size(); ++i)
            if (node.operand(i).op() == Op::constant)
                if (const auto whole = node.operand(i).attribute<Number>().to_integer())
                    operands_[i] = notation_.size(Dim{*whole});
    }

    Id call(const Expr& node) {
        for (Id& operand : operands_) operand = notation_.as_number(operand);
        return notation_.call(node.info().name, node.rank(), operands_, node.op());
    }

    Id leaf(const Expr& node) {
        switch (node.op()) {
            case Op::constant: return notation_.number(node.attribute<Number>());
            case Op::size: return notation_.size(node.attribute<Dim>());
            case Op::iota: return notation_.call("arange", 1, {notation_.size(node.dim(0))});
            case Op::pi: return notation_.make({Kind::constant}, "pi");
            case Op::literal: return literal(node.attribute<Literal>());
            case Op::parameter:
                if (const int k = node.attribute<Parameter>().position; k < std::ssize(parameters_))
                    return parameters_[k];
                return variable(node.type(), "p", 0);
            default: break;
        }
        const auto& symbol = node.attribute<Symbol>();
        if (symbol.serial != 0) return variable(symbol.type, "v", 0);
        Traits traits = traits_of(Kind::name, symbol.type);
        traits.symmetric = symbol.symmetric;
        return notation_.make(traits, symbol.name);
    }

    Id variable(const Type& type, std::string_view name, Syntax::Scope scope) {
        return notation_.make_distinct(traits_of(Kind::variable, type), name, {}, scope);
    }

    Id literal(const Literal& literal) {
        const auto& [dtype, shape, elements] = literal.type;
        Ids entries = mapped(literal.values, [this](double x) { return notation_.decimal(x); });
        if (entries.empty()) {
            const Id zeros = notation_.filled("zeros", shape);
            return is_real(dtype) ? zeros : converted(zeros, dtype);
        }
        for (int rank = 1; rank <= std::ssize(shape); ++rank) {
            const std::int64_t length = shape.end()[-rank].value();
            Ids rows;
            for (auto row = entries.begin(); row != entries.end(); row += length)
                rows.push_back(notation_.array({row, row + length}, rank, dtype));
            entries = std::move(rows);
        }
        const bool says_its_type =
            is_real(dtype) || (dtype == DType::i64 && !notation_.for_reader());
        return says_its_type ? entries.front() : converted(entries.front(), dtype);
    }

    Id numpy_array(Id x, std::string_view dtype) {
        const Id option = notation_.keyword("dtype", notation_.make({Kind::constant}, dtype));
        return notation_.call("asarray", notation_.rank(x), {x, option});
    }

    Id cast_call(Id x, std::string_view dtype) {
        return notation_.call(Op::cast, notation_.rank(x),
                              {x, notation_.make({Kind::quoted}, dtype)});
    }

    /// A real value as a condition or an integer.
    Id converted(Id x, DType dtype) {
        if (dtype == DType::boolean) return notation_.infix(Op::not_equal, x, notation_.number(0));
        return notation_.for_reader() ? cast_call(x, "i64") : numpy_array(x, "int64");
    }

    Id cast(const Expr& node) {
        const Id x = operands_[0];
        if (!is_real(node.dtype())) return converted(x, node.dtype());
        const DType from = node.operand(0).dtype();
        const bool is_single = node.dtype() == DType::f32;
        if (notation_.for_reader())
            return is_single && from == DType::f64 ? cast_call(x, "f32") : x;
        if (from == DType::untyped && !is_single) return x;
        return numpy_array(x, is_single ? "float32" : "float64");
    }

    /// Writes `broadcast_to(x, [m, n])*A` as `x*A`, if the result keeps its shape.
    void drop_needless_broadcasts(Graph::Index index) {
        const auto operands = graph_.operands(index);
        const auto is_stretched = [this](Graph::Index node) { return stretched_.contains(node); };
        if (stretched_.empty() || std::ranges::none_of(operands, is_stretched)) return;
        Shape reached;
        for (const Graph::Index operand : operands) {
            reached =
                stretched_shape(reached, is_stretched(operand) ? stretched_.at(operand).brief_shape
                                                               : graph_[operand].shape());
        }
        for (std::size_t i = 0; i < operands.size(); ++i) {
            if (!is_stretched(operands[i])) continue;
            const Shape with_whole = stretched_shape(reached, graph_[operands[i]].shape());
            if (with_whole == reached) operands_[i] = stretched_.at(operands[i]).brief;
            reached = with_whole;
        }
    }

    Id pointwise(const Expr& node) {
        const Id first = operands_.front();
        const Id last = operands_.back();
        switch (node.op()) {
            case Op::add:
                return std::accumulate(operands_.begin() + 1, operands_.end(), first,
                                       [this](Id a, Id b) { return notation_.add(a, b); });
            case Op::sub: return notation_.subtract(first, last);
            case Op::mul: return product(node);
            case Op::neg: return notation_.negate(first);
            case Op::div:
                return needs_numpy_call(node) ? notation_.call("divide", node.rank(), operands_)
                                              : notation_.divide(first, last);
            case Op::pow:
                return needs_numpy_call(node)
                           ? notation_.call("float_power", node.rank(), operands_)
                           : notation_.power(notation_.as_number(first), notation_.as_number(last));
            case Op::floor_divide:
                return needs_numpy_call(node) ? call(node)
                                              : notation_.floor_divide(notation_.as_number(first),
                                                                       notation_.as_number(last));
            case Op::where: return choice(node);
            case Op::cast: return cast(node);
            case Op::minimum:
                if (notation_.traits(first).op != Op::maximum || !notation_.for_reader()) break;
                return notation_.call("clip", node.rank(),
                                      {notation_.child(first, 0), notation_.child(first, 1), last});
            case Op::stop_gradient:
                return notation_.for_reader() && is_real(node.dtype()) ? call(node) : first;
            case Op::logical_not:
                return notation_.make({Kind::invert, node.rank(), node.op(), /*boolean=*/true}, {},
                                      {first});
            default: break;
        }
        const bool is_infix = node.dtype() == DType::boolean && operands_.size() == 2;
        return is_infix ? notation_.infix(node.op(), first, last) : call(node);
    }

    /// Whether a quotient or power may be of Python's own numbers or of integers, which raise or
    /// turn complex where NumPy's floats give inf or NaN.
    [[nodiscard]] bool needs_numpy_call(const Expr& node) const {
        const auto is_float = [](const Expr& x) { return x.has_inputs() && is_real(x.dtype()); };
        if (notation_.for_reader() || std::ranges::any_of(node.operands(), is_float)) return false;
        if (node.op() == Op::pow && node.dtype() == DType::i64) return false;
        const Number* second = uniform_value(node.operand(1));
        return second == nullptr || second->sign() <= 0 || node.op() == Op::pow;
    }

    Id product(const Expr& node) {
        if (node.dtype() == DType::i64) return notation_.scale(1, operands_);
        const std::span<const Id> factors = operands_;
        if (const auto* first = std::get_if<Number>(&node.operand(0).attribute()))
            return notation_.scale(*first, factors.subspan(1));
        if (const auto* last = std::get_if<Number>(&node.operands().back().attribute());
            last != nullptr && last->numerator().magnitude() == 1)
            return notation_.scale(*last, factors.first(factors.size() - 1));
        return notation_.scale(1, operands_);
    }

    Id choice(const Expr& node) {
        operands_[1] = notation_.as_number(operands_[1]);
        operands_[2] = notation_.as_number(operands_[2]);
        const Id chosen = notation_.call(Op::where, node.rank(), operands_);
        if (node.dtype() == DType::boolean) return converted(chosen, DType::boolean);
        // Between two whole numbers NumPy would make an array of integers.
        const bool is_whole = !node.operand(1).has_inputs() && !node.operand(2).has_inputs();
        return is_whole && is_real(node.dtype()) && !notation_.for_reader()
                   ? numpy_array(chosen, "float64")
                   : chosen;
    }

    Id contraction(Graph::Index index) {
        const Expr& node = graph_[index];
        Contraction form = node.attribute<Contraction>();
        Number coefficient = 1;
        for (std::size_t i = operands_.size(); i-- > 0;) {
            const Number* value = form.inputs[i].empty() ? uniform_value(node.operand(i)) : nullptr;
            if (value == nullptr) continue;
            coefficient = coefficient * *value;
            form.inputs.erase(form.inputs.begin() + static_cast<std::ptrdiff_t>(i));
            operands_.erase(operands_.begin() + static_cast<std::ptrdiff_t>(i));
        }
        Stretched result = write_contraction(notation_, std::move(form), operands_, coefficient);
        // `ones` and `eye` are real, whatever they multiply.
        if (node.dtype() == DType::boolean && !notation_.traits(result.whole).boolean)
            result.whole = converted(result.whole, DType::boolean);
        if (node.dtype() == DType::i64 && result.brief_shape.empty() && node.rank() > 0)
            result.whole = converted(result.whole, DType::i64);
        const Id whole = result.whole;
        if (result.brief_shape != node.shape()) stretched_.emplace(index, std::move(result));
        return whole;
    }

    Id movement(const Expr& node) {
        const Id moved = write_movement(notation_, node, operands_);
        const bool adds_real_zeros = node.op() == Op::unslice || node.op() == Op::scatter_add;
        return adds_real_zeros && !is_real(node.dtype()) ? converted(moved, node.dtype()) : moved;
    }

    Id reduction(const Expr& node) {
        const std::vector<int>& axes = node.attribute<Along>().axes;
        Dim count = 1;
        for (const int axis : axes) count = count * node.operand(0).dim(axis);
        return notation_.reduce({node.info().name, node.op(), notation_.as_number(operands_[0]),
                                 axes, count, false, node.dtype() == DType::i64});
    }

    Id along_axes(const Expr& node) {
        const std::vector<int>& axes = node.attribute<Along>().axes;
        const bool defaults_to_last = node.op() == Op::softmax || node.op() == Op::log_softmax;
        // SciPy's softmax defaults to all axes.
        const bool is_default = defaults_to_last && notation_.for_reader()
                                    ? axes == std::vector{node.rank() - 1}
                                    : node.rank() == 1 && axes.size() == 1;
        const bool reverses = node.op() == Op::reverse_cumsum;
        const auto reversed = [&](Id x) {
            const Id backwards = notation_.range({}, {}, notation_.size(Dim{-1}));
            return reverses ? notation_.subscript(x, axes.front(), backwards) : x;
        };
        for (Id& operand : operands_) operand = reversed(notation_.as_number(operand));
        if (!is_default) operands_.push_back(notation_.axis_keyword(axes));
        return reversed(notation_.call(reverses ? Op::cumsum : node.op(), node.rank(), operands_));
    }

    Id linear_algebra(const Expr& node) {
        if (const auto* diagonal = std::get_if<Position>(&node.attribute());
            diagonal != nullptr && diagonal->value != 0)
            operands_.push_back(notation_.size(Dim{diagonal->value}));
        return call(node);
    }

    Id control(Graph::Index index) {
        const Expr& node = graph_[index];
        if (node.op() == Op::tuple) return notation_.make({Kind::tuple}, {}, operands_);
        if (node.op() == Op::scan) return loop(node);
        const int position = node.attribute<Position>().value;
        if (const auto short_form = as_scan(graph_.operands(index)[0], position))
            return *short_form;
        return notation_.make(traits_of(Kind::subscript, node.type()), {},
                              {operands_[0], notation_.size(Dim{position})});
    }

    Id loop(const Expr& node) {
        const auto& form = node.attribute<Loop>();
        const auto sequences = operands_.begin() + form.states;
        const auto captures = sequences + form.sequences;
        const Syntax::Scope inner = notation_.open_scope();
        Ids parameters = operands_;
        for (int i = 0; i < form.states + form.sequences; ++i) {
            Type type = node.operand(i).type();
            if (i >= form.states) type.shape.erase(type.shape.begin());
            parameters[i] = variable(type, i < form.states ? "h" : "x", inner);
        }
        const Graph body{form.body};
        Ids parts = Translator{notation_, body, parameters, inner}.run();
        append(parts, std::span{parameters}.first(form.states + form.sequences));

        Ids arguments{notation_.make_distinct({Kind::function}, {}, parts, scope_),
                      notation_.list({operands_.begin(), sequences}),
                      notation_.list({sequences, captures})};
        if (form.sequences == 0)
            arguments.push_back(notation_.keyword("length", notation_.size(form.length)));
        if (form.reverse) arguments.push_back(notation_.flag("reverse"));
        if (form.bounded) arguments.push_back(notation_.flag("bounded"));
        // If there is no step, nothing else would tell NumPy the shapes of the outputs.
        if (const auto outputs = std::span{form.body.type().elements}.subspan(form.states);
            !notation_.for_reader() && !outputs.empty()) {
            const Ids shapes =
                mapped(outputs, [this](const Type& type) { return notation_.sizes(type.shape); });
            arguments.push_back(notation_.keyword("outputs", notation_.list(shapes)));
        }
        return notation_.call("loop", 0, arguments);
    }

    /// `scan(step, start, xs)`, if the successive states are all that is read of the loop.
    std::optional<Id> as_scan(Graph::Index index, int position) {
        const Expr& node = graph_[index];
        if (node.op() != Op::scan || !notation_.for_reader()) return std::nullopt;
        if (use_counts_.empty()) use_counts_ = graph_.use_counts();
        const auto& form = node.attribute<Loop>();
        const auto results = form.body.operands();
        if (form.states != 1 || form.sequences != 1 || form.reverse || form.bounded ||
            position != 2 || use_counts_[index] != 1 || form.body.op() != Op::tuple ||
            results[0] != results[1])
            return std::nullopt;
        const Id general = operands_[0];
        const auto function = notation_.children(notation_.child(general));
        Ids parts{function.begin(), function.end()};
        parts[0] = notation_.child(parts[0]);
        const Id step = notation_.make_distinct({Kind::function}, {}, parts, scope_);
        return notation_.call("scan", results[0].rank() + 1,
                              {step, notation_.child(notation_.child(general, 1)),
                               notation_.child(notation_.child(general, 2))});
    }

    Notation& notation_;
    const Graph& graph_;
    Ids parameters_;
    Syntax::Scope scope_;
    Ids phrases_;
    /// The phrases of the operands of the node at hand.
    Ids operands_;
    std::map<Graph::Index, Stretched> stretched_;
    /// Empty until a loop needs them.
    std::vector<Graph::Index> use_counts_;
};

/// Whether NumPy is given the op itself, rather than its definition.
bool stays_for_numpy(const Expr& node) {
    return node.op() != Op::call && node.op() != Op::custom &&
           (!node.info().spelling.numpy.empty() || node.info().family != Family::pointwise);
}

}  // namespace

Ids translate(Notation& notation, std::span<const Expr> roots) {
    const auto is_rewritten = [&](const Expr& node) {
        return node.op() == Op::scan ||
               (notation.for_reader() ? static_cast<bool>(node.info().textbook)
                                      : node.info().definition && !stays_for_numpy(node));
    };
    if (const Graph graph{roots}; std::ranges::none_of(graph, is_rewritten))
        return Translator{notation, graph}.run();
    const Graph rewritten{notation.for_reader() ? textbook_form(roots)
                                                : expand_definitions(roots, stays_for_numpy)};
    return Translator{notation, rewritten}.run();
}

}  // namespace teq::printing
