#include <teq/op_table.hpp>
#include <teq/pointwise.hpp>

#include "eteq/linalg/routines.hpp"
#include "eteq/onnx/export/exporter.hpp"

// Chooses a form in other ops for each node whose own ONNX op is missing or falls short.
namespace teq::onnx {
namespace {

bool needs_definition(const Expr& node, DType dtype) {
    switch (node.op()) {
        case Op::floor_divide: return is_real(dtype);
        case Op::softmax: return node.attribute<Along>().axes.size() != 1;
        // ONNX Runtime convolves in float alone.
        case Op::conv: return dtype == DType::f64;
        // Runtimes overflow in these, or turn NaN into a number.
        case Op::log_softmax:
        case Op::logsumexp:
        case Op::norm: return true;
        default: return node.info().spelling.onnx.empty() && node.info().definition;
    }
}

}  // namespace

Expr portable_form(Exporter& out, const Expr& node) {
    if (node.operands().empty() || node.dtype() == DType::tuple) return {};
    const DType dtype = out.stored(node.dtype());
    if (needs_definition(node, dtype)) return node.info().definition(node);
    if (node.info().family == Family::pointwise) return function_form(out, node);
    const linalg::Routine* routine = linalg::find_routine(node.op());
    if (routine == nullptr || routine->expansion == nullptr) return {};
    return routine->expansion(node, cast(node.operand(0), dtype));
}

}  // namespace teq::onnx
