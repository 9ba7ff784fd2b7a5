#pragma once

#include <teq/onnx.hpp>

namespace teq::onnx {

/// The width of one element in a file; 0 for strings and for types that we do not know.
int element_bits(ElementType element);
/// The type that we compute with; throws UnsupportedError if there is none.
DType to_dtype(ElementType element);
ElementType to_element(DType dtype);

/// The declaration of a tensor. Sizes that are formulas are left open.
ValueInfo declaration(std::string name, ElementType element, Shape shape);
/// The node that gives a value another name, and another element type if that differs.
Node conversion(std::string name, ElementType element, const ValueInfo& result);

}  // namespace teq::onnx
