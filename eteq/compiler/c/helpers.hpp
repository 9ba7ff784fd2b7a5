#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

#include <teq/type.hpp>

#include "eteq/compiler/c/names.hpp"

namespace teq::c_source {

/// A static C function. In its code, `@name` is a helper, `$real` the element type, and `$EPSILON`
/// or `$MIN` that type's macro in <float.h>.
struct Helper {
    std::string_view name;
    std::string_view code;
};

/// The ops on numbers and vectors that libm lacks, under their names in the op table.
std::span<const Helper> scalar_helpers();
/// The compiler's library calls, under their names there.
std::span<const Helper> matrix_helpers();

/// The error for an op that C cannot express.
[[noreturn]] void refuse_op(std::string_view name);

/// Collects the helpers that a function uses. Their names begin with its own, so that several
/// exported files can be included in one.
class Helpers {
public:
    Helpers(std::string function, Names& names) : function_{std::move(function)}, names_{names} {}

    /// The identifier of a helper for an element type, which is defined if it is not yet.
    std::string use(std::string_view name, DType dtype);

    /// Each definition follows those that it needs.
    [[nodiscard]] const std::string& definitions() const { return definitions_; }

private:
    std::string function_;
    Names& names_;
    std::map<std::string, std::string> identifiers_;
    std::string definitions_;
};

}  // namespace teq::c_source
