#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "teq/ops/integers.hpp"

namespace teq::reference {

using detail::Integer;
using Numbers = std::vector<double>;
using Integers = std::vector<Integer>;

/// What a node evaluates to: a tuple of values, or row-major entries in the node's shape. These are
/// integers for an i64, and doubles for every other type. Copies share memory, and a single number
/// needs none.
class Value {
public:
    Value(double number = 0) : content_{number} {}
    Value(Integer integer) : content_{integer} {}
    template <class T>
    explicit(std::same_as<T, Value>) Value(std::vector<T> entries)
        : content_{std::make_shared<const std::vector<T>>(std::move(entries))} {}

    template <class T>
    [[nodiscard]] bool holds() const {
        return std::holds_alternative<T>(content_) || std::holds_alternative<Shared<T>>(content_);
    }
    /// The entries, which must be of this type.
    template <class T>
    [[nodiscard]] std::span<const T> entries() const {
        const T* single = std::get_if<T>(&content_);
        return single != nullptr ? std::span{single, 1} : *std::get<Shared<T>>(content_);
    }
    [[nodiscard]] std::span<const double> numbers() const { return entries<double>(); }
    [[nodiscard]] const std::vector<Value>& elements() const {
        return *std::get<Shared<Value>>(content_);
    }

    /// The same entries as doubles or as integers.
    template <class T>
    [[nodiscard]] Value as() const {
        if (holds<T>()) return *this;
        if constexpr (std::same_as<T, double>) {
            return Numbers(entries<Integer>().begin(), entries<Integer>().end());
        } else {
            Integers converted(numbers().size());
            std::ranges::transform(numbers(), converted.begin(), detail::to_integer);
            return converted;
        }
    }

private:
    template <class T>
    using Shared = std::shared_ptr<const std::vector<T>>;

    std::variant<double, Integer, Shared<double>, Shared<Integer>, Shared<Value>> content_;
};

inline Numbers copy_of(const Value& value) {
    return {value.numbers().begin(), value.numbers().end()};
}

}  // namespace teq::reference
