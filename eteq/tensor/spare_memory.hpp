#pragma once

#include <cstdlib>
#include <memory>
#include <mutex>
#include <vector>

#include <teq/tensor.hpp>

namespace teq::detail {

/// Lends tensors of one type, and keeps the memory of some that are destroyed for the next: fresh
/// pages cost more than most kernels.
class SpareMemory : public std::enable_shared_from_this<SpareMemory> {
public:
    SpareMemory(DType dtype, Extents extents, std::size_t most_kept, std::string_view what)
        : dtype_{dtype}, extents_{std::move(extents)}, what_{what} {
        // A small block comes quicker from malloc.
        constexpr std::size_t least_kept_bytes = 32 << 10;
        const std::size_t bytes = element_bytes(dtype);
        if (checked_size(extents_, bytes, what) * bytes >= least_kept_bytes)
            idle_.reserve(most_kept);
    }
    SpareMemory(const SpareMemory&) = delete;
    SpareMemory& operator=(const SpareMemory&) = delete;
    ~SpareMemory() {
        for (std::byte* memory : idle_) std::free(memory);
    }

    /// Its elements have no values yet.
    Tensor tensor() { return {take(), dtype_, extents_, what_}; }
    /// Only its memory, which spares the allocation of its extents.
    Tensor::Memory memory() {
        Tensor::Memory spare = take();
        return spare ? std::move(spare) : std::move(tensor().memory_);
    }

    bool keep(std::byte* memory) {
        const std::scoped_lock lock{mutex_};
        if (idle_.size() == idle_.capacity()) return false;
        idle_.push_back(memory);
        return true;
    }

private:
    Tensor::Memory take() {
        if (idle_.capacity() == 0) return nullptr;
        Tensor::Memory spare{nullptr, {weak_from_this()}};
        const std::scoped_lock lock{mutex_};
        if (idle_.empty()) return spare;
        spare.reset(idle_.back());
        idle_.pop_back();
        return spare;
    }

    DType dtype_;
    Extents extents_;
    std::string_view what_;
    std::mutex mutex_;
    std::vector<std::byte*> idle_;
};

}  // namespace teq::detail
