// Interns nodes, so that building x + y twice gives one node. Any thread may build and drop
// expressions at any time.

#include "teq/ir/node_pool.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <mutex>
#include <thread>

#include <boost/unordered/unordered_flat_set.hpp>

#include "teq/ir/hash.hpp"

namespace teq::detail {
namespace {

std::span<Expr> operand_slots(Node* node) {
    return {reinterpret_cast<Expr*>(node + 1), node->arity};
}

/// A node is found again through one of its operands, its host, which lists its first few users.
/// The host is in cache already, whereas a global table would miss on every node. So only leaves
/// and the further users of a busy host go to the table. These links lie just before each node.
struct Links {
    static constexpr std::uintptr_t locked = 1;
    static constexpr std::uintptr_t overflowed = 2;
    static constexpr int max_listed = 4;

    /// The first user's address, with the two flags in its lowest bits.
    std::atomic<std::uintptr_t> users{0};
    /// The host's next user; the node itself if it is in the table instead.
    Node* next = nullptr;
};

Links& links_of(const void* node) {
    return static_cast<Links*>(const_cast<void*>(node))[-1];  // NOLINT(*-const-cast)
}

/// Holds a host's list locked. The operand that lies last in memory is most likely the newest.
class Host {
public:
    explicit Host(std::span<const Expr> operands)
        : word_{links_of(std::ranges::max_element(operands, {}, &Expr::address)->address()).users} {
        std::uintptr_t held = 0;
        while (((held = word_.exchange(Links::locked, std::memory_order_acquire)) &
                Links::locked) != 0)
            std::this_thread::yield();
        first = std::bit_cast<Node*>(held & ~Links::overflowed);
        overflowed = (held & Links::overflowed) != 0;
    }
    Host(const Host&) = delete;
    Host& operator=(const Host&) = delete;
    ~Host() {
        word_.store(std::bit_cast<std::uintptr_t>(first) | (overflowed ? Links::overflowed : 0),
                    std::memory_order_release);
    }

    Node* first;
    bool overflowed;

private:
    std::atomic<std::uintptr_t>& word_;
};

struct Query {
    std::uint64_t hash;
    Op op;
    std::span<const Expr> operands;
    const Attribute* attribute;

    /// A node without references is being destroyed by another thread, and is as good as gone.
    [[nodiscard]] bool matches(Node* node) const {
        return op == node->op && node->references.load(std::memory_order_relaxed) != 0 &&
               std::ranges::equal(operands, operand_slots(node)) &&
               (attribute == nullptr || *attribute == *node->attribute);
    }
};

/// The hash is kept beside the pointer so that growing the table touches no node.
struct Entry {
    std::uint64_t hash;
    Node* node;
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
        return query.hash == entry.hash && query.matches(entry.node);
    }
};

struct alignas(64) Shard {
    std::atomic<std::size_t> live{0};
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
    auto* links =
        new (::operator new(sizeof(Links) + sizeof(Node) + query.operands.size_bytes())) Links;
    commons().shard(query.hash).live.fetch_add(1, std::memory_order_relaxed);
    auto* node = new (links + 1) Node{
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

/// Returns the node with a reference for the caller, as the next function does.
Node* find_or_create_in_table(const Query& query, Attribute* attribute, Type&& type) {
    Shard& shard = commons().shard(query.hash);
    const std::scoped_lock lock{shard.mutex};
    if (const auto found = shard.entries.find(query);
        found != shard.entries.end() && try_retain(*found->node))
        return found->node;
    Node* node = create(query, attribute, std::move(type));
    links_of(node).next = node;
    shard.entries.insert({query.hash, node});
    return node;
}

Node* find_or_create(const Query& query, Attribute* attribute, Type&& type) {
    if (query.operands.empty()) return find_or_create_in_table(query, attribute, std::move(type));
    Host host{query.operands};
    int listed = 0;
    for (Node* user = host.first; user != nullptr; user = links_of(user).next, ++listed)
        if (user->hash == query.hash && query.matches(user) && try_retain(*user)) return user;
    host.overflowed |= listed == Links::max_listed;
    if (host.overflowed) return find_or_create_in_table(query, attribute, std::move(type));
    Node* node = create(query, attribute, std::move(type));
    links_of(node).next = std::exchange(host.first, node);
    return node;
}

void unlist(Node* node) {
    if (node->arity > 0) {
        Host host{operand_slots(node)};
        if (links_of(node).next != node) {
            Node** link = &host.first;
            while (*link != node) link = &links_of(*link).next;
            *link = links_of(node).next;
            return;
        }
    }
    Shard& shard = commons().shard(node->hash);
    const std::scoped_lock lock{shard.mutex};
    shard.entries.erase(Entry{node->hash, node});
}

}  // namespace

Expr NodePool::intern(Op op, std::span<const Expr> operands, Attribute* attribute, Type type) {
    std::uint64_t hash =
        mix(static_cast<std::uint64_t>(op), attribute == nullptr ? 0 : attribute->hash());
    for (const Expr& operand : operands) hash = mix(hash, operand.hash());
    Expr expr;
    expr.node_ = find_or_create({hash, op, operands, attribute}, attribute, std::move(type));
    return expr;
}

void NodePool::destroy(const Node* node) noexcept {
    // Nodes wait their turn in a list of their own, so depth costs no stack.
    Node* waiting = nullptr;
    const auto retire = [&waiting](const Node* unused) {
        auto* dead = const_cast<Node*>(unused);  // NOLINT(*-const-cast)
        unlist(dead);
        links_of(dead).next = std::exchange(waiting, dead);
    };

    retire(node);
    while (waiting != nullptr) {
        Node* dead = std::exchange(waiting, links_of(waiting).next);
        for (const Expr& operand : operand_slots(dead))
            if (operand.node_->references.fetch_sub(1, std::memory_order_acq_rel) == 1)
                retire(operand.node_);
        if (!is_scalar(*dead->type)) delete dead->type;
        if (dead->attribute != &commons().no_attribute) delete dead->attribute;
        commons().shard(dead->hash).live.fetch_sub(1, std::memory_order_relaxed);
        ::operator delete(&links_of(dead));
    }
}

std::size_t NodePool::size() {
    std::size_t total = 0;
    for (const Shard& shard : commons().shards) total += shard.live.load(std::memory_order_relaxed);
    return total;
}

void destroy(const Node* node) noexcept { NodePool::destroy(node); }

}  // namespace teq::detail
