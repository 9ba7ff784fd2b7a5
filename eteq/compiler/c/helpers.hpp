#pragma once

#include <map>
#include <string>
#include <string_view>

#include <teq/type.hpp>

#include "eteq/compiler/c/names.hpp"

namespace teq::c_source {

/// The error for an op that C cannot express.
[[noreturn]] void refuse_op(std::string_view name);

/// Collects the helpers that a function uses. Their names begin with its own, so that several
/// exported files can be included in one.
class Helpers {
public:
    Helpers(std::string function, Names& names) : function_{std::move(function)}, names_{names} {}

    /// The identifier of a function of scalars.c or of the kernels for an element type, which is
    /// defined if it is not yet.
    std::string use(std::string_view name, DType dtype);

    /// Each definition follows those that it needs.
    [[nodiscard]] const std::string& definitions() const { return definitions_; }

private:
    std::string specialized(std::string_view code, DType dtype);

    std::string function_;
    Names& names_;
    std::map<std::string, std::string> identifiers_;
    std::string definitions_;
};

}  // namespace teq::c_source
