#pragma once

#include <optional>
#include <span>
#include <vector>

#include <teq/session.hpp>

#include "eteq/training/distributed.hpp"
#include "eteq/training/generator.hpp"
#include "eteq/training/store.hpp"

namespace teq::training {

/// All that decides the code of a run.
struct Request {
    std::vector<Expr> results;
    std::vector<Update::Assignment> assignments;
    std::vector<Expr> fed;
    Sizes sizes;

    friend bool operator==(const Request&, const Request&) = default;
};

/// The code for one request, tied to the variables of one store.
class CompiledRun {
public:
    CompiledRun(Request request, Store& store, const SessionOptions& options);

    [[nodiscard]] const Request& request() const { return request_; }

    /// The results, given one value of the right shape for each fed node.
    std::vector<Tensor> operator()(std::span<const Tensor* const> fed_values);

private:
    struct Draw {
        Stream stream;
        std::uint64_t first;
        Tensor numbers;
    };

    std::vector<Expr> connect_inputs(std::span<const Expr> outputs, int rank);

    Request request_;
    Store& store_;
    // The code's inputs are these three lists, in this order.
    std::vector<std::size_t> used_feeds_;
    std::vector<const Store::Slot*> read_;
    std::vector<Draw> draws_;
    std::vector<Store::Slot*> assigned_;
    std::optional<DistributedFunction> code_;
    std::vector<const void*> inputs_;
    std::vector<void*> outputs_;
};

}  // namespace teq::training
