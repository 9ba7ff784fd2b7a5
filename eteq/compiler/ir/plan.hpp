#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include <teq/op_table.hpp>
#include <teq/tensor.hpp>

#include "eteq/compiler/ir/affine.hpp"

// A plan is a computation as kernels over buffers: what is stored, and in which order, but not yet
// by which loops.
namespace teq::compiler {

struct Plan;

/// A change to a plan that leaves its results as they are.
struct Pass {
    std::string_view name;
    void (*run)(Plan&);
};

/// What a back end wants of the stages before it. The defaults give plain loops, as a reader would
/// write them.
struct Target {
    /// These schedule the plan, in this order, and must leave every buffer with a layout.
    std::span<const Pass> passes;
    /// 0 if there are no vectors.
    int vector_bytes = 0;
    int vector_registers = 16;
    /// Whether to do for all steps of a loop at once what does not depend on its states.
    bool hoists_from_loops = false;
    /// Whether sums leave out the terms that are known to be zero.
    bool skips_zeros = false;
    /// Whether tiny tensors become scalars, and short loops are written out.
    bool unrolls = false;
    /// Whether a long loop body is split into routines, which keeps compiling linear in time.
    bool outlines = false;
};

using BufferId = int;
using OperationId = int;
inline constexpr int none = -1;

/// An f32 total stops growing once the terms fall below its last bit. So a sum of more terms than
/// this, one after another, keeps its total in f64.
inline constexpr std::int64_t max_f32_terms = 1024;

struct Buffer {
    enum class Kind : std::uint8_t { scratch, input, output, constant, view };

    DType dtype;
    Extents extents;
    Kind kind = Kind::scratch;
    /// Which input or output it is; for a view, the buffer that it shows in another shape.
    int source = none;
    /// In elements. Empty while the layout is still free to choose.
    Extents strides{};
    /// The node whose value it holds, for messages and for a constant's numbers.
    Expr origin{};

    [[nodiscard]] std::int64_t size() const;
    [[nodiscard]] std::int64_t bytes() const;
    /// Fixes the layout, with the dimensions in this order from outermost to innermost.
    void lay_out(std::span<const int> order);
    void lay_out_row_major();
    /// Whether its layout is row-major, or still free.
    [[nodiscard]] bool may_be_row_major() const;
    /// The order that `lay_out` was given, but for dimensions of size 1.
    [[nodiscard]] std::vector<int> order() const;
};

using Index = std::vector<Affine>;

/// One element of a buffer.
struct Access {
    BufferId buffer = none;
    Index index{};
    /// An operation whose value is added to the index of `indirect_dimension`.
    OperationId indirect = none;
    int indirect_dimension = 0;

    [[nodiscard]] bool varies_with(Variable variable) const;

    /// Seen as a tensor that starts here and spans the last dimensions, its element at `offsets`.
    [[nodiscard]] Access at(const Index& offsets) const;
};

/// One step of a kernel's formula, which works on scalars.
struct Operation {
    enum class Kind : std::uint8_t {
        constant,     // number
        position,     // affine, as an integer
        nonnegative,  // affine >= 0
        vanishes,     // affine == 0
        load,         // access, or 0 where the operand, if there is one, is false
        apply,        // op on the operands
        convert,      // the operand as dtype
        check,        // the operand as an index into an axis whose size is number
    };

    Kind kind;
    DType dtype;
    Few<OperationId> operands{};
    const OpInfo* op = nullptr;
    double number = 0;
    Affine affine{};
    Access access{};
    /// Whether a sum may take a product unrounded, as a fused multiply-add does.
    bool may_fuse = true;

    [[nodiscard]] bool is_load() const { return kind == Kind::load; }
    [[nodiscard]] bool is_condition() const {
        return kind == Kind::nonnegative || kind == Kind::vanishes;
    }
};

struct Axis {
    Variable variable;
    std::int64_t size;
};

struct Write {
    OperationId value;
    Access output;
};

/// For every point of the axes, writes `value` to `output`. Along the axes that the output does not
/// vary with, the values are first combined.
struct Kernel {
    std::vector<Axis> axes{};
    /// Operands come before their users.
    std::vector<Operation> formula{};
    OperationId value = none;
    Access output{};
    /// add, mul, maximum or minimum.
    Op combine = Op::add;
    /// Whether the result is combined with what the output holds, rather than replacing it.
    bool accumulates = false;
    /// The axis to run along in vectors, once one is chosen.
    Variable vector_axis = none;
    /// Conditions; a sum may leave out the points where one of them fails.
    Few<OperationId> support{};
    /// A load that is a factor of a sum's value, and almost always zero.
    OperationId sparse_factor = none;
    /// A bundle has at most one axis and combines nothing, but its formula may be long and have
    /// many results. Its operations run in their order.
    bool is_bundle = false;
    /// The results that come before `value`, in the order of their operations.
    std::vector<Write> other_writes{};

    [[nodiscard]] std::int64_t points() const;
    [[nodiscard]] std::int64_t size_of(Variable axis) const;
    [[nodiscard]] std::vector<const Access*> loads() const;
    [[nodiscard]] std::vector<const Access*> outputs() const;
    /// The loads, then the outputs.
    [[nodiscard]] std::vector<const Access*> accesses() const;
    /// Whether the access, or the index that it looks up, changes along an axis.
    [[nodiscard]] bool moves(const Access& access, Variable axis) const;
    /// The number of points at which the access can differ.
    [[nodiscard]] std::int64_t reach(const Access& access) const;
    [[nodiscard]] bool reduces(Variable axis) const { return !moves(output, axis); }
    [[nodiscard]] bool has_reduction() const { return reach(output) < points(); }
    /// Whether it reduces and uses each loaded element many times, as a matrix product does.
    [[nodiscard]] bool is_product() const;
    /// The arithmetic at one point, in additions.
    [[nodiscard]] double point_cost() const;
    /// The positions along an axis at which some condition on it alone changes, ascending.
    [[nodiscard]] std::vector<std::int64_t> breaks(const Axis& axis) const;

    void for_each_access(const std::function<void(Access&)>& change);
    void substitute(Variable variable, const Affine& replacement);
};

/// A call to a library: function(sizes..., inputs..., outputs...), with pointers into row-major
/// buffers. The name is what other back ends know the function by.
struct Call {
    std::string name;
    const void* function;
    DType dtype;
    std::vector<std::int64_t> sizes;
    std::vector<Access> inputs;
    std::vector<Access> outputs;
    /// Whether the running call's frame comes first among the arguments.
    bool takes_frame = false;

    /// The least first size at which BLAS gets threads. Below it, two took up to twice as long.
    static constexpr std::int64_t least_shared = 300;
};

struct Step;

/// Ends a Repeat early, as `Loop` describes. Each access is one i64.
struct Bound {
    /// The bound at the start.
    Access first;
    /// The bound after a step, if it can change.
    std::optional<Access> next;
    /// Receives the number of steps taken.
    Access taken;
    /// Counts down from below the first bound to 0.
    Variable backwards;
};

/// A state so small that it passes from step to step in registers. Its buffers are row-major.
struct Carried {
    /// Holds it before the loop, and after.
    BufferId outside;
    /// Where a step reads it, and where it leaves the next value.
    BufferId current;
    BufferId next;
};

/// Runs the steps for each value of `counter` from 0 up.
struct Repeat {
    Variable counter;
    std::int64_t count;
    std::vector<Step> steps;
    /// If not none, a variable that is counter % 2.
    Variable parity = none;
    /// The counts are dealt out in this many runs, which threads may take; `task` numbers them.
    int tasks = 1;
    Variable task = none;
    std::optional<Bound> bound{};
    std::vector<Carried> carried{};
    /// Whether no count needs anything from another.
    bool is_independent = false;
};

struct Step : std::variant<Kernel, Call, Repeat> {
    using variant::variant;

    /// Calls visit(access, writes) for every access within, at any depth.
    void for_each_access(const std::function<void(const Access&, bool writes)>& visit) const;
};

struct Plan {
    Target target;
    /// The type of untyped values.
    DType real = DType::f64;
    std::vector<Buffer> buffers{};
    std::vector<Step> steps{};
    Variable variables = 0;

    Variable new_variable() { return variables++; }
    /// Adds a scratch buffer, and returns its first element.
    Access new_buffer(DType dtype, Extents extents, Expr origin = {});
    /// The same for a node's value.
    Access buffer_for(const Expr& node) {
        return new_buffer(node.dtype(), extents(node.shape()), node);
    }
    /// The same with its layout fixed as row-major. `kind` and `source` are those of Buffer.
    Access row_major_buffer_for(const Expr& node, Buffer::Kind kind = Buffer::Kind::scratch,
                                int source = none);
    /// Adds a row-major buffer over these axes, and returns its element at their variables.
    Access buffer_over(std::span<const Axis> axes, DType dtype);
    /// New axes with these sizes, added to the kernel, as an index.
    Index new_axes(Kernel& kernel, const Extents& sizes);

    [[nodiscard]] DType concrete(DType dtype) const {
        return dtype == DType::untyped ? real : dtype;
    }
    /// The buffer that holds the memory: itself, unless it is a view.
    [[nodiscard]] BufferId storage(BufferId buffer) const;
    /// The element's offset in its buffer, whose layout must be fixed.
    [[nodiscard]] Affine address(const Access& access) const;

    /// How many elements the access moves by with each step along an axis.
    [[nodiscard]] std::int64_t stride(const Access& access, Variable axis) const;
    /// The stride of an axis in the output or, if it is reduced, in the largest operand. Axes with
    /// greater strides get the outer loops.
    [[nodiscard]] std::int64_t leading_stride(const Kernel& kernel, Variable axis) const;
    /// Whether the layout of the buffer is yet to be chosen.
    [[nodiscard]] bool is_free(const Access& access) const {
        return buffers[access.buffer].strides.empty();
    }

    [[nodiscard]] Operation load(Access access) const;
    /// A kernel that sets the tensor of these sizes at `place` to one number.
    Kernel fill(const Access& place, const Extents& sizes, double number);
    /// A kernel that sets all that a reduction writes to its identity.
    [[nodiscard]] Kernel fill_output(const Kernel& reduction) const;
    /// A kernel that writes the element `from` to `to` at each point of the axes.
    [[nodiscard]] Kernel transfer(std::vector<Axis> axes, const Access& from,
                                  const Access& to) const;
};

/// The loops around a kernel, outermost first.
using Loops = Few<const Repeat*>;
/// Calls `visit` on each kernel among the steps, at any depth.
void for_each_kernel(std::span<Step> steps, const std::function<void(Kernel&, const Loops&)>& visit,
                     const Loops& around = {});
/// Replaces each kernel, at any depth, by the steps that `expand` appends for it.
void expand_kernels(std::vector<Step>& steps,
                    const std::function<void(Kernel, std::vector<Step>&)>& expand);

/// The product of the extents.
std::int64_t volume(const Extents& extents);
/// The number that leaves any other unchanged under add, mul, maximum or minimum.
double identity_of(Op combine, DType dtype);

}  // namespace teq::compiler
