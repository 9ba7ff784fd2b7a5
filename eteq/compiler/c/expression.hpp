#pragma once

#include <string>
#include <vector>

#include "eteq/compiler/c/helpers.hpp"
#include "eteq/compiler/c/text.hpp"
#include "eteq/compiler/ir/loop_ir.hpp"

namespace teq::c_source {

/// What the program's parts are called. A value without a name is written out where it is used.
struct Identifiers {
    std::vector<std::string> buffers;
    std::vector<std::string> values;
    std::vector<std::string> locals;
};

/// Writes the values of a scalar program as C expressions of the same type.
class Expressions {
public:
    Expressions(const compiler::Program& program, const Identifiers& identifiers, Helpers& helpers)
        : program_{program}, identifiers_{identifiers}, helpers_{helpers} {}

    /// The value's name or, if it has none, its formula.
    [[nodiscard]] Text of(compiler::ValueId id) const;
    [[nodiscard]] std::string element(compiler::BufferId buffer,
                                      const compiler::Affine& address) const;
    [[nodiscard]] std::string pointer(const compiler::Pointer& pointer) const;

private:
    [[nodiscard]] Text index(const compiler::Affine& affine) const;
    [[nodiscard]] Text converted(compiler::ValueId id, DType dtype) const;
    [[nodiscard]] Text applied(const compiler::Value& value) const;
    [[nodiscard]] Text called(const compiler::Value& value, const std::vector<Text>& x) const;

    const compiler::Program& program_;
    const Identifiers& identifiers_;
    Helpers& helpers_;
};

}  // namespace teq::c_source
