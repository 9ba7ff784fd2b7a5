#pragma once

#include <optional>

#include <boost/unordered/unordered_flat_map.hpp>

#include "eteq/compiler/ir/loop_ir.hpp"

namespace teq::compiler {

/// Numbers are compared bit for bit, which tells 0 from -0.
bool operator==(const Value& a, const Value& b);
std::size_t hash_value(const Value& value);

/// Writes loop IR. It folds constants, reuses equal values, defines each value outside the loops
/// that it does not depend on, and takes a scalar that was just stored from its register.
class Builder {
public:
    explicit Builder(Program& program);

    const Value& operator[](ValueId value) const { return program_.values[value]; }
    [[nodiscard]] std::optional<double> number(ValueId value) const;

    ValueId constant(double number, DType dtype, int lanes = 1);
    ValueId integer(std::int64_t value, int lanes = 1);
    ValueId position(const Affine& affine, int lanes = 1, std::int64_t step = 0);
    /// An integer value as an index.
    [[nodiscard]] Affine affine(ValueId value) const;
    /// Scalar operands are spread over the others' lanes.
    ValueId apply(const OpInfo& op, DType dtype, Few<ValueId> operands, bool may_fuse = true);
    ValueId combine(Op op, ValueId a, ValueId b) {
        return apply(info(op), (*this)[a].dtype, {a, b});
    }
    /// All lanes of a vector, whose number is a power of two, combined into one.
    ValueId combine_lanes(Op op, ValueId vector);
    ValueId convert(ValueId value, DType dtype);
    ValueId check(ValueId index, double size);
    /// Ends the call with a fault if the bound of a loop is above `most`.
    void limit(ValueId bound, std::int64_t most);
    ValueId splat(ValueId value, int lanes);
    /// Some lanes of a vector. A scalar stands for every lane.
    ValueId part(ValueId value, int first, int lanes);
    ValueId join(const Few<ValueId>& parts);

    ValueId load(BufferId buffer, const Affine& address, int lanes, ValueId guard = none);
    void store(BufferId buffer, const Affine& address, ValueId value);
    void invoke(Invoke call);
    /// Whether elements of the buffer are at hand as scalars.
    [[nodiscard]] bool holds_scalars_of(BufferId buffer) const;

    int declare(ValueId initial);
    void assign(int local, ValueId value);
    ValueId read(int local);

    using Body = std::function<void(const Affine& counter)>;
    /// A loop of a kernel: it writes no buffer but `written`.
    void kernel_loop(std::int64_t count, BufferId written, const Body& body);
    /// The same between two positions, with no run unless `begin` is below `end`.
    void kernel_loop(ValueId begin, ValueId end, BufferId written, const Body& body);
    /// A loop whose body may write any buffer. `bound` is as in ForLoop.
    void loop(ValueId begin, ValueId end, const Body& body, int bound = none);
    /// Runs the body, which may use no value from outside, for each task number.
    void spawn(int tasks, const Body& body);
    /// Makes the body, which may use no value from outside, a routine that is called from here.
    void outline(const std::function<void()>& body);
    BufferId new_integers(std::int64_t count);
    /// Whether the routine should grow no further, since compiling one takes more than linear time.
    [[nodiscard]] bool is_long() const;
    /// Marks a point between the outermost steps. A long routine ends there.
    void allow_break();
    void finish();

private:
    struct OpenBlock {
        Block statements{};
        int id = 0;
    };
    /// What is known of a buffer's contents.
    struct Contents {
        /// Changes with every store.
        int version = 0;
        /// The depth of the last store, which loads may not move above.
        int floor = 0;
        /// The scalars that were stored at addresses with the terms of `base`, by their offsets.
        Affine base{};
        boost::unordered_flat_map<std::int64_t, ValueId> scalars{};
    };
    /// A value and, for a load, the version of the buffer's contents that it reads.
    using Key = std::pair<Value, int>;

    ValueId intern(Value value, int version = 0, int least_depth = 0);
    ValueId with_lanes(Value constant, int lanes);
    ValueId create(Value value, int depth);
    [[nodiscard]] int depth() const { return static_cast<int>(open_.size()) - 1; }
    [[nodiscard]] bool is_visible(ValueId value) const;
    [[nodiscard]] bool may_cancel_products(Op op, const Few<ValueId>& operands) const;
    ValueId simplified(Op op, DType dtype, const Few<ValueId>& operands);
    void open_loop(ValueId begin, ValueId end, const Body& body, int bound = none);
    void open_kernel_loop(ValueId begin, ValueId end, BufferId written, const Body& body,
                          int bound);
    Contents& contents(BufferId buffer);
    void forget(BufferId buffer);
    void forget_all();
    int end_routine(bool spawned);

    Program& program_;
    std::vector<OpenBlock> open_;
    /// For each value, the depth and id of the block that defines it.
    std::vector<std::pair<int, int>> homes_;
    boost::unordered_flat_map<Key, ValueId> known_;
    boost::unordered_flat_map<BufferId, Contents> contents_;
    /// For each local variable, its last value and the stretch in which it was assigned.
    std::vector<std::pair<ValueId, int>> assignments_;
    /// The first value of the current routine.
    std::size_t first_value_ = 0;
    bool is_in_task_ = false;
    /// Gives out the numbers of blocks, stretches and versions.
    int clock_ = 0;
    /// Loads may not move out to a lesser depth than this.
    int load_floor_ = 0;
    /// The current stretch of straight code. A new one begins where a loop begins or ends.
    int stretch_ = 0;
};

}  // namespace teq::compiler
