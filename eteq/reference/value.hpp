#pragma once

#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace teq::reference {

using Numbers = std::vector<double>;

/// What a node evaluates to: row-major doubles, whatever its element type, or a tuple of values.
/// Its shape is the node's. Copies share memory, and a single number needs none.
class Value {
public:
    Value(double number = 0) : number_{number} {}
    Value(Numbers numbers) : shared_{std::make_shared<Shared>(Shared{std::move(numbers), {}})} {}
    explicit Value(std::vector<Value> elements)
        : shared_{std::make_shared<Shared>(Shared{{}, std::move(elements)})} {}

    [[nodiscard]] std::span<const double> numbers() const {
        return shared_ ? std::span{shared_->numbers} : std::span{&number_, 1};
    }
    [[nodiscard]] const std::vector<Value>& elements() const { return shared_->elements; }

private:
    struct Shared {
        Numbers numbers;
        std::vector<Value> elements;
    };

    double number_ = 0;
    std::shared_ptr<const Shared> shared_;
};

}  // namespace teq::reference
