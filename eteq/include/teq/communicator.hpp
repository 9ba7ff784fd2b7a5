#pragma once

#include <teq/expr.hpp>
#include <teq/tensor.hpp>

TEQ_BEGIN_EXPORTED_NAMESPACE

/// The processes that train one model together, each on its share of every batch.
/// <teq/mpi.hpp> has one.
class Communicator {
public:
    virtual ~Communicator() = default;

    /// This process's number, from 0.
    [[nodiscard]] virtual int rank() const = 0;
    [[nodiscard]] virtual int size() const = 0;
    /// Replaces an f32 or f64 tensor by its total over all ranks, each of which makes this call.
    virtual void all_reduce(Tensor& tensor) = 0;
};

/// The average of x over the ranks of the session's communicator, or x itself if it has none.
/// All ranks must make the runs that need it, in the same order.
Expr mean_over_ranks(const Expr& x);

TEQ_END_EXPORTED_NAMESPACE
