#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include <teq/communicator.hpp>
#include <teq/variable.hpp>

TEQ_BEGIN_EXPORTED_NAMESPACE

/// What a run is asked for: an expression to compute, or an update to make.
using Fetch = std::variant<Expr, Update>;

/// The value of a placeholder, or of any other node, which is then not computed.
class Feed {
public:
    /// Refers to the tensor, without copying it. It must have the node's element type.
    Feed(Expr node, const Tensor& value);
    /// Keeps the tensor.
    Feed(Expr node, Tensor&& value);
    /// A number for a scalar, converted to its element type.
    Feed(Expr node, double value);
    template <std::integral T>
    Feed(Expr node, T value) : Feed{std::move(node), static_cast<double>(value)} {}

    [[nodiscard]] const Expr& node() const { return node_; }
    [[nodiscard]] const Tensor& value() const { return kept_ ? *kept_ : *borrowed_; }

private:
    Expr node_;
    const Tensor* borrowed_ = nullptr;
    std::shared_ptr<const Tensor> kept_;
};

using Feeds = std::vector<Feed>;

struct SessionOptions {
    /// The most threads that a run may use; 0 means all usable cores.
    int threads = 0;
    /// How many compiled runs to keep, one for each set of fetches, fed nodes and sizes.
    std::size_t max_compiled = 16;
    /// The ranks for data-parallel training. It must outlive the session.
    Communicator* communicator = nullptr;
};

/// What to do about arrays in a checkpoint that no variable asks for.
enum class Extras : std::uint8_t { refuse, ignore };

/// Holds the values of variables and the state of the random generator, and runs compiled code on
/// them. A call that throws changes neither. Use one session in one thread at a time.
class Session {
public:
    explicit Session(SessionOptions options = {});
    Session(Session&&) noexcept;
    Session& operator=(Session&&) noexcept;
    ~Session();

    /// Computes the expressions, one result for each in order, and then makes the updates. Every
    /// read sees the values from before the run. Two assignments to one variable are an error.
    std::vector<Tensor> run(std::span<const Fetch> fetches, const Feeds& feeds = {});
    std::vector<Tensor> run(std::initializer_list<Fetch> fetches, const Feeds& feeds = {}) {
        return run(std::span{fetches.begin(), fetches.size()}, feeds);
    }
    Tensor run(const Expr& fetch, const Feeds& feeds = {});
    void run(const Update& update, const Feeds& feeds = {});

    /// A copy of a variable's current value.
    [[nodiscard]] Tensor value(const Expr& variable) const;
    /// How many times the session has compiled code.
    [[nodiscard]] std::size_t compilations() const;

    /// Writes the generator's state, and each variable that the fetches read or assign under its
    /// name, to a `.npz` file, whole or not at all.
    void save(const std::string& path, const std::vector<Fetch>& fetches) const;
    /// Reads them back. Throws FileError if the file is damaged or does not fit.
    void restore(const std::string& path, const std::vector<Fetch>& fetches,
                 Extras extras = Extras::refuse);

private:
    struct TEQ_HIDDEN State;

    std::unique_ptr<State> state_;
};

TEQ_END_EXPORTED_NAMESPACE
