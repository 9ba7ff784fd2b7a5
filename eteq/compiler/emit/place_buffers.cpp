// Gives each scratch buffer its offset in the working memory. Buffers whose lifetimes do not
// overlap share memory, so A @ (A @ (A @ (A @ x))) needs room for two vectors and not three. A
// buffer that only one task uses at a time goes to the memory of that task's thread.

#include <limits>

#include <boost/icl/interval_set.hpp>
#include <fmt/format.h>

#include "eteq/compiler/emit/emit.hpp"

namespace teq::compiler {
namespace {

/// From a buffer's first use to its last, in statements.
struct Lifetime {
    int first = none;
    int last = none;
    /// The loops around the first and the last use, outermost first.
    Few<int> loops_at_first{};
    Few<int> loops_at_last{};
    /// The spawned routine that holds every use, if one does.
    int routine = none;
};

class Lifetimes {
public:
    explicit Lifetimes(const Program& program)
        : program_{program}, lifetimes_(program.buffers.size()) {
        for (const Routine& routine : program.routines)
            if (!routine.spawned) walk(routine.body);
    }

    /// A buffer lives through the whole of any loop that holds some of its uses but not all.
    [[nodiscard]] Lifetime of(BufferId buffer) const {
        Lifetime life = lifetimes_[buffer];
        const auto [early, late] = std::ranges::mismatch(life.loops_at_first, life.loops_at_last);
        if (early != life.loops_at_first.end()) life.first = loops_[*early].first;
        if (late != life.loops_at_last.end()) life.last = loops_[*late].second;
        return life;
    }

private:
    void use(BufferId buffer) {
        Lifetime& life = lifetimes_[buffer];
        if (life.first == none) life = {now_, now_, open_, {}, routine_};
        life.last = now_;
        life.loops_at_last = open_;
        if (life.routine != routine_) life.routine = none;
    }

    void walk_loop(const Block& body) {
        open_.push_back(static_cast<int>(loops_.size()));
        loops_.emplace_back(now_, now_);
        walk(body);
        loops_[open_.back()].second = now_;
        open_.pop_back();
    }

    void walk(const Block& block) {
        for (const Statement& statement : block) {
            ++now_;
            if (const auto* define = std::get_if<Define>(&statement)) {
                if (const Value& value = program_.values[define->value];
                    value.code == Value::Code::load)
                    use(value.slot);
            } else if (const auto* store = std::get_if<Store>(&statement)) {
                use(store->buffer);
            } else if (const auto* loop = std::get_if<ForLoop>(&statement)) {
                walk_loop(loop->body);
            } else if (const auto* spawn = std::get_if<Spawn>(&statement)) {
                const int outer = routine_;
                if (spawn->tasks > 0) routine_ = spawn->routine;
                walk_loop(program_.routines[spawn->routine].body);
                routine_ = outer;
            } else if (const auto* call = std::get_if<std::shared_ptr<const Invoke>>(&statement)) {
                for (const Pointer& pointer : (*call)->pointers) use(pointer.buffer);
            }
        }
    }

    const Program& program_;
    std::vector<Lifetime> lifetimes_;
    std::vector<std::pair<int, int>> loops_;
    Few<int> open_;
    int routine_ = none;
    int now_ = 0;
};

/// First-fit allocation in a stretch of memory that has no end.
struct Arena {
    using Range = boost::icl::right_open_interval<std::int64_t>;

    std::int64_t take(std::int64_t bytes) {
        const auto fits = [&](const Range& gap) { return boost::icl::length(gap) >= bytes; };
        const std::int64_t begin = std::ranges::find_if(gaps, fits)->lower();
        gaps -= Range{begin, begin + bytes};
        size = std::max(size, begin + bytes);
        return begin;
    }

    void give_back(std::int64_t begin, std::int64_t bytes) { gaps += Range{begin, begin + bytes}; }

    boost::icl::interval_set<std::int64_t, std::less, Range> gaps{
        Range{0, std::numeric_limits<std::int64_t>::max()}};
    /// The end of the furthest block that was ever taken.
    std::int64_t size = 0;
};

std::int64_t padded_bytes(const Buffer& buffer) {
    constexpr auto line = static_cast<std::int64_t>(Tensor::alignment);
    return (std::max(buffer.bytes(), std::int64_t{1}) + line - 1) / line * line;
}

std::string describe_buffer(const Buffer& buffer) {
    if (buffer.origin.op() == Op::symbol) return buffer.origin.attribute<Symbol>().name;
    return "the result of " + buffer.origin.info().name;
}

}  // namespace

void place_buffers(Program& program) {
    const Lifetimes lifetimes{program};
    program.placements.resize(program.buffers.size());
    // Time, whether the buffer ends then, and the buffer.
    std::vector<std::tuple<int, bool, BufferId>> events;
    const Buffer* largest = nullptr;
    for (BufferId id = 0; id < std::ssize(program.buffers); ++id) {
        const Buffer& buffer = program.buffers[id];
        const Lifetime life = lifetimes.of(id);
        const bool in_use = buffer.kind == Buffer::Kind::scratch && life.first != none;
        if ((in_use || buffer.kind == Buffer::Kind::output) && buffer.origin.defined() &&
            (largest == nullptr || buffer.bytes() > largest->bytes()))
            largest = &buffer;
        if (!in_use) continue;
        program.placements[id].per_thread = life.routine != none;
        events.emplace_back(life.first, false, id);
        events.emplace_back(life.last, true, id);
    }
    if (largest == nullptr) return;
    checked_size(largest->extents, element_bytes(largest->dtype), describe_buffer(*largest));

    std::ranges::sort(events);
    Arena shared;
    Arena per_thread;
    for (const auto& [time, ends, id] : events) {
        Placement& placement = program.placements[id];
        Arena& arena = placement.per_thread ? per_thread : shared;
        if (ends)
            arena.give_back(placement.offset, padded_bytes(program.buffers[id]));
        else
            placement.offset = arena.take(padded_bytes(program.buffers[id]));
    }
    program.shared_bytes = shared.size;
    program.per_thread_bytes = per_thread.size;
    checked_size({shared.size + per_thread.size}, 1,
                 fmt::format("the working memory, in which {} is {},", describe_buffer(*largest),
                             to_string(largest->extents)));
}

}  // namespace teq::compiler
