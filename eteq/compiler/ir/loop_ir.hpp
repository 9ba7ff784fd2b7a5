#pragma once

#include <variant>
#include <vector>

#include "eteq/compiler/ir/plan.hpp"

// The loop IR: counted loops around values in single assignment, with explicit vectors. The
// variables of its affine expressions are the ids of scalar i64 values.
namespace teq::compiler {

using ValueId = int;

struct Value {
    enum class Code : std::uint8_t {
        constant,  // number, in every lane; an i64 has all its digits in affine
        counter,   // of the loop that names it
        task,      // the routine's task number
        position,  // affine, plus number for each further lane
        load,      // from buffer at affine; with an operand, 0 in the lanes where that is false
        read,      // the local variable `slot`, as it is where this is defined
        apply,     // op on operands with as many lanes
        convert,   // the operand as dtype
        check,     // the operand as an index into an axis whose size is number; a fault if outside
        limit,     // no value: ends the call with a fault if the operand is above number
        splat,     // the scalar operand in every lane
        part,      // the operand's lanes from number on
        join,      // the lanes of all operands, one after another
    };

    Code code;
    DType dtype;
    int lanes = 1;
    Few<ValueId> operands{};
    const OpInfo* op = nullptr;
    double number = 0;
    Affine affine{};
    /// The buffer of a load, or the variable of a read.
    int slot = none;
    /// Whether a sum may take a product unrounded.
    bool may_fuse = true;
};

/// Computes a value here. Constants, counters and the task need no definition.
struct Define {
    ValueId value;
};

struct Store {
    BufferId buffer;
    Affine address;
    ValueId value;
};

/// Sets a local variable. Its first assignment declares it, in a block that holds all its uses.
struct Assign {
    int local;
    ValueId value;
};

struct Pointer {
    BufferId buffer;
    Affine address;
};

/// A call whose inputs and outputs have become `pointers`, in that order.
struct Invoke {
    Call call;
    std::vector<Pointer> pointers;

    [[nodiscard]] auto outputs() const { return std::span{pointers}.last(call.outputs.size()); }
};

/// Runs a routine once for each task number, on any threads. With 0 tasks it is a plain call.
struct Spawn {
    int routine;
    int tasks;
};

struct Statement;
using Block = std::vector<Statement>;

/// Runs the body, at least once, for each value of the counter from `begin` to below `end`.
struct ForLoop {
    ValueId counter;
    ValueId begin;
    ValueId end;
    Block body;
    /// If not none, a local variable: before each run, the first too, the counter must be below it.
    int bound = none;
};

struct Statement
    : std::variant<Define, Store, Assign, ForLoop, Spawn, std::shared_ptr<const Invoke>> {
    using variant::variant;
};

/// No value passes from one routine to another but through a buffer.
struct Routine {
    Block body;
    /// Whether it runs by Spawn. The others run one after another.
    bool spawned = false;
};

struct Placement {
    std::int64_t offset = none;
    /// Whether each thread has its own copy.
    bool per_thread = false;
};

struct Program {
    std::vector<Buffer> buffers;
    std::vector<Value> values{};
    std::vector<Routine> routines{};
    int locals = 0;

    /// For each buffer; the offset is none unless it is scratch and in use.
    std::vector<Placement> placements{};
    std::int64_t shared_bytes = 0;
    std::int64_t per_thread_bytes = 0;
};

/// Calls `visit` on each statement, outer ones first.
void for_each_statement(auto& block, const auto& visit) {
    for (auto& statement : block) {
        visit(statement);
        if (auto* loop = std::get_if<ForLoop>(&statement)) for_each_statement(loop->body, visit);
    }
}

}  // namespace teq::compiler
