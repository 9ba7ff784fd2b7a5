#pragma once

#include <list>
#include <mutex>

#include <teq/tensor.hpp>

namespace teq::compiler {

/// Keeps the working memory of finished calls for later ones: fresh pages cost more than most
/// kernels.
class ScratchPool {
public:
    explicit ScratchPool(std::size_t bytes) : bytes_{bytes} {}

    [[nodiscard]] std::size_t bytes() const { return bytes_; }

    template <class Use>
    void lend(const Use& use) {
        std::list<Tensor> lent;
        if (const std::scoped_lock lock{mutex_}; !idle_.empty())
            lent.splice(lent.end(), idle_, idle_.begin());
        if (lent.empty())
            lent.push_back(Tensor::uninitialized(
                DType::boolean, {static_cast<std::int64_t>(bytes_)}, "the working memory"));
        use(lent.front().bytes().data());
        const std::scoped_lock lock{mutex_};
        idle_.splice(idle_.begin(), lent);
    }

private:
    std::size_t bytes_;
    std::mutex mutex_;
    std::list<Tensor> idle_;
};

}  // namespace teq::compiler
