#pragma once

#include <algorithm>
#include <cstdint>

#include <boost/container/small_vector.hpp>
#include <boost/container_hash/hash.hpp>

namespace teq::compiler {

template <class T>
using Few = boost::container::small_vector<T, 3>;

using Variable = int;

/// The integers from `first` to `last`, both included.
struct Interval {
    std::int64_t first;
    std::int64_t last;
};

/// offset + the sum of coefficient * variable. All index arithmetic has this form.
class Affine {
public:
    using Term = std::pair<Variable, std::int64_t>;

    Affine(std::int64_t offset = 0) : offset_{offset} {}
    static Affine of(Variable variable) {
        Affine affine;
        affine.terms_.emplace_back(variable, 1);
        return affine;
    }

    [[nodiscard]] std::int64_t offset() const { return offset_; }
    /// In the order of the variables, and none with coefficient 0.
    [[nodiscard]] const Few<Term>& terms() const { return terms_; }
    [[nodiscard]] bool is_constant() const { return terms_.empty(); }

    [[nodiscard]] std::int64_t coefficient(Variable variable) const {
        const auto term = std::ranges::find(terms_, variable, &Term::first);
        return term == terms_.end() ? 0 : term->second;
    }

    /// Adds scale * other.
    Affine& add(const Affine& other, std::int64_t scale) {
        if (scale == 0) return *this;
        offset_ += scale * other.offset_;
        for (const auto& [variable, coefficient] : other.terms_) {
            const auto place = std::ranges::lower_bound(terms_, variable, {}, &Term::first);
            if (place == terms_.end() || place->first != variable)
                terms_.emplace(place, variable, scale * coefficient);
            else if (place->second == -scale * coefficient)
                terms_.erase(place);
            else
                place->second += scale * coefficient;
        }
        return *this;
    }

    [[nodiscard]] Affine with(Variable variable, const Affine& value) const {
        const std::int64_t scale = coefficient(variable);
        return Affine{*this}.add(of(variable), -scale).add(value, scale);
    }

    /// The least and greatest value, given each variable's interval.
    template <class IntervalOf>
    [[nodiscard]] Interval bounds(const IntervalOf& interval_of) const {
        Interval total{offset_, offset_};
        for (const auto& [variable, coefficient] : terms_) {
            const Interval interval = interval_of(variable);
            total.first += coefficient * (coefficient > 0 ? interval.first : interval.last);
            total.last += coefficient * (coefficient > 0 ? interval.last : interval.first);
        }
        return total;
    }

    friend Affine operator+(Affine a, const Affine& b) { return a.add(b, 1); }
    friend Affine operator-(Affine a, const Affine& b) { return a.add(b, -1); }
    friend Affine operator*(const Affine& a, std::int64_t scale) { return Affine{}.add(a, scale); }
    friend bool operator==(const Affine&, const Affine&) = default;
    friend std::size_t hash_value(const Affine& affine) {
        std::size_t hash = boost::hash_range(affine.terms_.begin(), affine.terms_.end());
        boost::hash_combine(hash, affine.offset_);
        return hash;
    }

private:
    std::int64_t offset_;
    Few<Term> terms_;
};

}  // namespace teq::compiler
