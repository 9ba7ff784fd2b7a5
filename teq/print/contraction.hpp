#pragma once

#include <teq/attribute.hpp>

#include "teq/print/notation.hpp"

namespace teq::printing {

/// A tensor as it is written on its own, and in brief where its neighbours will stretch it.
struct Stretched {
    Id whole;
    Id brief;
    /// The shape of `brief`, which broadcasts to that of `whole`.
    Shape brief_shape;
};

/// An einsum, times a coefficient, in matrix notation wherever there is one.
Stretched write_contraction(Notation& notation, Contraction contraction, const Ids& operands,
                            const Number& coefficient);

/// The product of tensors with labelled axes, summed over the labels that are not in `output`.
/// Each label of the output occurs there once, and in some input. Returns the factors of the
/// result: scalars, and then a tensor unless the output is a scalar.
Ids contract(Notation& notation, const Ids& operands, const std::vector<Labels>& inputs,
             const Labels& output, const Shape& sizes);

/// A tensor with the labels `has`, given the new axes that let it broadcast against `wanted`.
Id align(Notation& notation, Id x, const Labels& has, const Labels& wanted);

/// `ik,kj->ij`: the result's axes get the first letters.
std::string einsum_subscripts(const std::vector<Labels>& inputs, const Labels& output);

}  // namespace teq::printing
