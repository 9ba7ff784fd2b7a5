#include "teq/ir/node_pool.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <mutex>

#include <boost/unordered/unordered_flat_set.hpp>

#include "teq/ir/hash.hpp"

namespace teq::detail {
namespace {

std::span<Expr> operand_slots(Node* node) {
    return {reinterpret_cast<Expr*>(node + 1), node->arity};
}

/// The hash is kept beside the pointer so that growing the table touches no node.
struct Entry {
    std::uint64_t hash;
    Node* node;
};

struct Query {
    std::uint64_t hash;
    Op op;
    std::span<const Expr> operands;
    const Attribute* attribute;
};

struct EntryHash {
    using is_transparent = void;
    using is_avalanching = void;

    std::size_t operator()(const auto& key) const { return key.hash; }
};

struct EntryEqual {
    using is_transparent = void;

    bool operator()(const Entry& a, const Entry& b) const { return a.node == b.node; }
    bool operator()(const Query& query, const Entry& entry) const {
        // A node without references is being destroyed by another thread, and is as good as gone.
        return query.hash == entry.hash && query.op == entry.node->op &&
               entry.node->references.load(std::memory_order_relaxed) != 0 &&
               std::ranges::equal(query.operands, operand_slots(entry.node)) &&
               (query.attribute == nullptr || *query.attribute == *entry.node->attribute);
    }
};

struct alignas(64) Shard {
    std::mutex mutex;
    boost::unordered_flat_set<Entry, EntryHash, EntryEqual> entries;
};

/// What all nodes share. It is never destroyed, since static expressions may outlive any static.
struct Commons {
    std::array<Shard, 16> shards{};
    Attribute no_attribute{};
    std::array<Type, 5> scalars{Type{DType::boolean}, Type{DType::i64}, Type{DType::untyped},
                                Type{DType::f32}, Type{DType::f64}};

    // The tables use a hash's lowest byte and its highest bits.
    Shard& shard(std::uint64_t hash) { return shards[(hash >> 8U) % shards.size()]; }
};

Commons& commons() {
    static auto* const instance = new Commons;
    return *instance;
}

bool is_scalar(const Type& type) { return type.shape.empty() && type.dtype != DType::tuple; }

bool try_retain(const Node& node) {
    std::uint32_t count = node.references.load(std::memory_order_relaxed);
    while (count != 0 && !node.references.compare_exchange_weak(count, count + 1)) {
    }
    return count != 0;
}

Node* create(const Query& query, Attribute* attribute, Type&& type) {
    const auto* symbol = std::get_if<Symbol>(attribute);
    bool has_inputs = symbol != nullptr || query.op == Op::parameter;
    bool has_fresh_symbols = symbol != nullptr && symbol->serial != 0;
    for (const Expr& operand : query.operands) {
        has_inputs |= operand.has_inputs();
        has_fresh_symbols |= operand.has_fresh_symbols();
    }

    const Type* scalar =
        is_scalar(type) ? &commons().scalars[static_cast<int>(type.dtype)] : nullptr;
    auto own_type = scalar != nullptr ? nullptr : std::make_unique<Type>(std::move(type));
    auto own_attribute =
        attribute == nullptr ? nullptr : std::make_unique<Attribute>(std::move(*attribute));
    void* memory = ::operator new(sizeof(Node) + query.operands.size_bytes());
    auto* node = new (memory) Node{
        .references = 1,
        .arity = static_cast<std::uint32_t>(query.operands.size()),
        .hash = query.hash,
        .type = own_type ? own_type.release() : scalar,
        .attribute = own_attribute ? own_attribute.release() : &commons().no_attribute,
        .op = query.op,
        .has_inputs = has_inputs,
        .has_fresh_symbols = has_fresh_symbols,
    };
    std::ranges::uninitialized_copy(query.operands, operand_slots(node));
    return node;
}

}  // namespace

Expr NodePool::intern(Op op, std::span<const Expr> operands, Attribute* attribute, Type type) {
    std::uint64_t hash =
        mix(static_cast<std::uint64_t>(op), attribute == nullptr ? 0 : attribute->hash());
    for (const Expr& operand : operands) hash = mix(hash, operand.hash());
    const Query query{hash, op, operands, attribute};

    Expr expr;
    Shard& shard = commons().shard(hash);
    const std::scoped_lock lock{shard.mutex};
    if (const auto found = shard.entries.find(query);
        found != shard.entries.end() && try_retain(*found->node)) {
        expr.node_ = found->node;
    } else {
        Node* node = create(query, attribute, std::move(type));
        expr.node_ = node;
        shard.entries.insert({hash, node});
    }
    return expr;
}

void NodePool::destroy(const Node* node) noexcept {
    // Nodes wait their turn in a list linked through their hashes, so depth costs no stack.
    Node* waiting = nullptr;
    const auto retire = [&waiting](const Node* dead) {
        auto* writable = const_cast<Node*>(dead);
        Shard& shard = commons().shard(dead->hash);
        const std::scoped_lock lock{shard.mutex};
        shard.entries.erase(Entry{dead->hash, writable});
        writable->hash = std::bit_cast<std::uintptr_t>(std::exchange(waiting, writable));
    };

    retire(node);
    while (waiting != nullptr) {
        Node* dead = std::exchange(waiting, std::bit_cast<Node*>(std::uintptr_t{waiting->hash}));
        for (const Expr& operand : operand_slots(dead))
            if (operand.node_->references.fetch_sub(1, std::memory_order_acq_rel) == 1)
                retire(operand.node_);
        if (!is_scalar(*dead->type)) delete dead->type;
        if (dead->attribute != &commons().no_attribute) delete dead->attribute;
        ::operator delete(dead);
    }
}

std::size_t NodePool::size() {
    std::size_t total = 0;
    for (Shard& shard : commons().shards) {
        const std::scoped_lock lock{shard.mutex};
        total += shard.entries.size();
    }
    return total;
}

void destroy(const Node* node) noexcept { NodePool::destroy(node); }

}  // namespace teq::detail
