#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>

#include <teq/session.hpp>

#include "eteq/training/symbols.hpp"

namespace teq::training {

/// All that a session remembers from run to run.
class Store {
public:
    /// A run reads `value` and writes `next`, and the two change places once it has succeeded.
    struct Slot {
        Tensor value;
        std::optional<Tensor> next{};
    };

    /// Starts at the initial value, and keeps its address.
    Slot& slot(const Expr& variable) {
        if (const auto found = slots_.find(variable); found != slots_.end()) return found->second;
        return slots_.emplace(variable, Slot{initial_value(variable)}).first->second;
    }

    /// Writes these variables and the generator's state to a checkpoint.
    void save(const std::string& path, std::span<const Expr> variables);
    /// Changes nothing unless the whole checkpoint fits.
    void restore(const std::string& path, std::span<const Expr> variables, Extras extras);

    /// The state of the generator: how many runs have drawn random numbers.
    std::int64_t random_runs = 0;

private:
    std::unordered_map<Expr, Slot> slots_;
};

}  // namespace teq::training
