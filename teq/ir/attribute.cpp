// Hashing, printing and binding sizes for every kind of attribute. Each is written once over a
// record's fields, so a new attribute needs only its line in the list below.

#include <algorithm>
#include <bit>

#include <boost/hana/adapt_struct.hpp>
#include <boost/hana/for_each.hpp>
#include <fmt/format.h>

#include <teq/op_table.hpp>
#include <teq/transform.hpp>

#include "teq/ir/hash.hpp"

BOOST_HANA_ADAPT_STRUCT(teq::Type, dtype, shape, elements);
BOOST_HANA_ADAPT_STRUCT(teq::Symbol, name, type, symmetric, serial);
BOOST_HANA_ADAPT_STRUCT(teq::Parameter, position, type);
BOOST_HANA_ADAPT_STRUCT(teq::Literal, values, type);
BOOST_HANA_ADAPT_STRUCT(teq::Position, value);
BOOST_HANA_ADAPT_STRUCT(teq::Along, axes);
BOOST_HANA_ADAPT_STRUCT(teq::Contraction, inputs, output, sizes);
BOOST_HANA_ADAPT_STRUCT(teq::Window, axis, whole, start, steps, sizes);
BOOST_HANA_ADAPT_STRUCT(teq::Indexed, axis, whole, batch);
BOOST_HANA_ADAPT_STRUCT(teq::Convolution, result, input, filter, strides, dilations, pad_before,
                        pad_after, groups);
BOOST_HANA_ADAPT_STRUCT(teq::Loop, body, length, states, sequences, reverse, bounded);
BOOST_HANA_ADAPT_STRUCT(teq::Callee, name, body, ruled);

namespace teq {
namespace {

namespace hana = boost::hana;

template <class T>
concept Record = hana::Struct<T>::value;
template <class T>
concept List = std::same_as<T, std::vector<typename T::value_type>>;

/// Calls `visit(name, field)` for each field of a record.
template <class T, class Visit>
void for_each_field(T& record, const Visit& visit) {
    hana::for_each(hana::accessors<std::remove_const_t<T>>(), [&](const auto& accessor) {
        visit(hana::first(accessor).c_str(), hana::second(accessor)(record));
    });
}

template <class T>
std::uint64_t hash_field(const T& field) {
    std::uint64_t hash = 0;
    if constexpr (Record<T>) {
        for_each_field(field,
                       [&](auto, const auto& part) { hash = detail::mix(hash, hash_field(part)); });
    } else if constexpr (List<T>) {
        for (const auto& item : field) hash = detail::mix(hash, hash_field(item));
    } else if constexpr (requires { field.hash(); }) {
        hash = field.hash();
    } else if constexpr (std::same_as<T, std::string>) {
        hash = detail::hash_text(field);
    } else if constexpr (std::same_as<T, Custom>) {
        hash = detail::hash_text(field.info->name);
    } else if constexpr (std::same_as<T, double>) {
        hash = std::bit_cast<std::uint64_t>(field);
    } else if constexpr (!std::same_as<T, std::monostate>) {
        hash = static_cast<std::uint64_t>(field);
    }
    return hash;
}

template <class T>
std::string spell_field(const T& field) {
    std::string text;
    const auto append = [&](const std::string& part) { text += (text.empty() ? "" : ", ") + part; };
    if constexpr (std::same_as<T, Type> || std::same_as<T, DType>) {
        text = to_string(field);
    } else if constexpr (Record<T>) {
        for_each_field(field, [&](const char* name, const auto& part) {
            if (const std::string value = spell_field(part); !value.empty())
                append(name + ("=" + value));
        });
    } else if constexpr (List<T>) {
        constexpr std::size_t shown = 8;
        for (std::size_t i = 0; i < std::min(field.size(), shown); ++i)
            append(spell_field(field[i]));
        text = "[" + text + (field.size() > shown ? ", ...]" : "]");
    } else if constexpr (requires { field.to_string(); }) {
        text = field.to_string();
    } else if constexpr (std::same_as<T, Convolution::Role>) {
        text = std::array{"input", "filter", "output"}.at(static_cast<std::size_t>(field));
    } else if constexpr (std::is_arithmetic_v<T> || std::same_as<T, std::string>) {
        text = fmt::format("{}", field);
    }
    return text;
}

template <class T>
void bind_field(T& field, const Sizes& sizes) {
    if constexpr (std::same_as<T, Dim>) {
        field = field.bind(sizes);
    } else if constexpr (std::same_as<T, Expr>) {
        field = bind_sizes({&field, 1}, sizes).front();
    } else if constexpr (Record<T>) {
        for_each_field(field, [&](auto, auto& part) { bind_field(part, sizes); });
    } else if constexpr (List<T>) {
        for (auto& item : field) bind_field(item, sizes);
    }
}

}  // namespace

bool operator==(const Literal& a, const Literal& b) {
    constexpr auto bits = [](double value) { return std::bit_cast<std::uint64_t>(value); };
    return a.type == b.type && std::ranges::equal(a.values, b.values, {}, bits, bits);
}

std::uint64_t Attribute::hash() const {
    return std::visit([](const auto& held) { return hash_field(held); }, *this);
}

std::string Attribute::to_string() const {
    return std::visit([](const auto& held) { return spell_field(held); }, *this);
}

Attribute Attribute::bind(const Sizes& sizes) const {
    Attribute bound = *this;
    std::visit([&](auto& held) { bind_field(held, sizes); }, bound);
    return bound;
}

}  // namespace teq
