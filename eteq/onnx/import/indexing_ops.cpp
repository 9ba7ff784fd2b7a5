// Converts the ops that look up, scatter and pad. Each comes down to `gather` or `scatter_add`
// along one axis: GatherND's pair (i, j) into an m x n matrix becomes the position i*n + j in the
// flattened one.

#include "eteq/onnx/import/importer.hpp"
#include "eteq/onnx/import/matching.hpp"

namespace teq::onnx {
namespace {

/// The indices counted from the start. Looking them up also checks their range.
Expr checked_indices(const Expr& indices, const Dim& size) { return gather(arange(size), indices); }

/// For each of the indices along `axis`, the position of its entry in the flattened x.
Expr element_positions(const Expr& x, const Expr& indices, int axis) {
    if (indices.rank() != x.rank()) throw ShapeError{"its data and indices need the same rank"};
    Expr position = 0;
    for (int k = 0; k < x.rank(); ++k)
        position =
            position * x.dim(k) +
            checked_indices(k == axis ? indices : along_axis(arange(indices.dim(k)), k, x.rank()),
                            x.dim(k));
    return position;
}

/// x with the axes that the tuples of indices name joined into one, and the positions in that.
std::pair<Expr, Expr> joined_rows(const Expr& x, const Expr& indices, int batch) {
    const int end = batch + normal_axis(indices.dim(-1).value(), x.rank() + 1);
    const Shape named = sizes_of(x, batch, end);
    Expr position = cast(zeros(sizes_of(indices, 0, indices.rank() - 1)), DType::i64);
    for (int k = 0; k < std::ssize(named); ++k)
        position =
            position * named[k] + checked_indices(index(indices, {Ellipsis{}, Dim{k}}), named[k]);
    return {reshape(x, sizes_of(x, 0, batch) + Shape{element_count(named)} +
                           sizes_of(x, end, x.rank())),
            position};
}

/// Puts updates into the rows that `positions` name, by the node's reduction.
Expr scatter_rows(const Call& call, const Expr& rows, Expr positions, Expr updates) {
    positions = reshape(positions, {element_count(positions.shape())});
    updates = with_shape(updates, positions.shape() + sizes_of(rows, 1, rows.rank()));
    const Dim& count = rows.dim(0);
    const std::string mode = call.text("reduction", "none");
    if (mode == "add") return rows + scatter_add(updates, positions, count);
    if (mode == "none") {
        // ONNX leaves repeated positions undefined; exporters repeat them with equal updates.
        const Expr hits =
            along_axis(scatter_add(cast(ones(positions.shape()), DType::i64), positions, count), 0,
                       rows.rank());
        const Expr totals = scatter_add(updates, positions, count);
        return where(hits > 0,
                     cast(quotient(totals, cast(maximum(hits, 1), totals.dtype())), rows.dtype()),
                     rows);
    }
    const Expr lands =
        along_axis(equal(expand_dims(positions, 1), arange(count)), 1, rows.rank() + 1);
    const Expr spread = expand_dims(updates, 1);
    if (mode == "mul") return rows * prod(where(lands, spread, 1), 0);
    if (mode != "max" && mode != "min") throw unknown_choice("reduction", mode);
    const Expr own = expand_dims(rows, 0);
    const Expr never = mode == "max" ? -infinity() : infinity();
    const Expr candidates =
        concat({own, where(lands, spread, is_real(rows.dtype()) ? never : own)});
    return mode == "max" ? max(candidates, 0) : min(candidates, 0);
}

Expr flat(const Expr& x) { return reshape(x, {element_count(x.shape())}); }

Results gather_axis(const Call& call) {
    const int axis = call.axis(call[0].rank(), 0);
    const Dim& whole = call[0].dim(axis);
    // A literal out of range would be refused at once, though the model may never come here.
    if (call.scope().is_conditional() && !call.folder().are_valid_indices(call[1], whole))
        return gather(call[0], stop_gradient(call[1]), axis);
    if (call[1].rank() > 0 || call[1].op() != Op::literal) return gather(call[0], call[1], axis);
    const std::int64_t position = call.sizes(1).at(0).value();
    return make(Op::slice, {call[0]},
                Window{axis, whole, position < 0 ? whole + position : position});
}

Results gather_elements(const Call& call) {
    return gather(flat(call[0]), element_positions(call[0], call[1], call.axis(call[0].rank(), 0)));
}

Results gather_tuples(const Call& call) {
    const int batch = normal_axis(call.integer("batch_dims", 0), call[0].rank());
    const auto [rows, positions] = joined_rows(call[0], call[1], batch);
    Expr alike = positions;
    for (int axis = 0; axis < batch; ++axis) alike = with_size(alike, axis, rows.dim(axis));
    return gather(rows, alike, batch, batch);
}

Results scatter_elements(const Call& call) {
    const Expr& x = call[0];
    const Expr positions = element_positions(x, call[1], call.axis(x.rank(), 0));
    return reshape(scatter_rows(call, flat(x), positions, call[2]), x.shape());
}

Results scatter_tuples(const Call& call) {
    const auto [rows, positions] = joined_rows(call[0], call[1], 0);
    return reshape(scatter_rows(call, rows, positions, call[2]), call[0].shape());
}

Results one_hot(const Call& call) {
    const Dim depth = call.sizes(1).at(0);
    const int rank = call[0].rank() + 1;
    const int axis = call.axis(rank, -1);
    const Expr indices = expand_dims(cast(call[0], DType::i64), axis);
    const Expr hot =
        equal(where(indices < 0, indices + depth, indices), along_axis(arange(depth), axis, rank));
    return Value{where(hot, call[2][1], call[2][0]), call.value(2).element};
}

Results reverse_sequences(const Call& call) {
    const int batch = normal_axis(call.integer("batch_axis", 1), 2);
    call.ignore({"time_axis"});
    const Expr x = move_axis(call[0], batch, 0);
    const Expr time = arange(x.dim(1));
    const Expr length = expand_dims(with_size(call[1], 0, x.dim(0)), 1);
    return move_axis(gather(x, where(time < length, length - 1 - time, time), 1, 1), 0, batch);
}

/// Negative amounts crop first, and the padding repeats what is left.
Expr pad_axis(Expr x, int axis, const Dim& before, const Dim& after, std::string_view mode) {
    const Dim total = before + x.dim(axis) + after;
    x = pad_or_crop(x, axis, before - before.at_least(0), after - after.at_least(0));
    const Dim& size = x.dim(axis);
    if (size == total) return x;
    const Expr place = arange(total) - before.at_least(0);
    if (mode == "edge") return gather(x, tabulated(clip(place, 0, size - 1)), axis);
    if (mode == "wrap") return gather(x, tabulated(mod(place, size)), axis);
    if (mode != "reflect") throw unknown_choice("mode", mode);
    const Expr period = maximum(cast(2 * size - 2, DType::i64), 1);
    return gather(x, tabulated(minimum(mod(place, period), mod(-place, period))), axis);
}

Results padded(const Call& call) {
    Expr x = call[0];
    const Shape pads = call.listed("pads", 1);
    const std::vector<int> axes = call.has(3) ? call.axes(3) : axis_range(0, x.rank());
    const std::string mode = call.text("mode", "constant");
    const Expr fill = cast(call.has(2) ? reshape(call[2], {}) : call.real("value", 0), x.dtype());
    for (std::size_t k = 0; k < axes.size(); ++k) {
        const int axis = normal_axis(axes[k], x.rank());
        const Dim& before = pads.at(k);
        const Dim& after = pads.at(k + axes.size());
        x = mode == "constant" ? pad_or_crop(x, axis, before, after, fill)
                               : pad_axis(x, axis, before, after, mode);
    }
    return x;
}

}  // namespace

Converters indexing_converters() {
    return {
        {"Gather", gather_axis},
        {"GatherElements", gather_elements},
        {"GatherND", gather_tuples},
        {"Scatter", scatter_elements, 17},
        {"ScatterElements", scatter_elements},
        {"ScatterND", scatter_tuples},
        {"OneHot", one_hot},
        {"ReverseSequence", reverse_sequences},
        {"Pad", padded, 11},
    };
}

}  // namespace teq::onnx
