#pragma once

#include <memory>

#include <teq/communicator.hpp>

// Link the library teq-mpi to use this header.
TEQ_BEGIN_EXPORTED_NAMESPACE

/// All the processes that `mpirun` started. Starts MPI, unless the program has, and then also ends
/// it, which a process can do only once.
class MpiWorld final : public Communicator {
public:
    MpiWorld();
    MpiWorld(const MpiWorld&) = delete;
    MpiWorld& operator=(const MpiWorld&) = delete;
    ~MpiWorld() override;

    [[nodiscard]] int rank() const override;
    [[nodiscard]] int size() const override;
    void all_reduce(Tensor& tensor) override;

private:
    struct TEQ_HIDDEN State;

    std::unique_ptr<State> state_;
};

TEQ_END_EXPORTED_NAMESPACE
