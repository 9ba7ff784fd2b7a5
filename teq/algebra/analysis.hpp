#pragma once

#include <teq/expr.hpp>

TEQ_BEGIN_EXPORTED_NAMESPACE
namespace algebra {

/// What the form of an expression shows of its value. Where it shows nothing, a field is false.
struct Properties {
    bool never_negative : 1 = false;
    bool never_positive : 1 = false;
    /// It overflows at moderate arguments, as 1 + exp(x)^2 does.
    bool grows_fast : 1 = false;
    /// A root is among its factors.
    bool has_root : 1 = false;
    /// It is a diagonal view, perhaps times other factors.
    bool has_diagonal : 1 = false;
    /// It is a product with a view or a broadcast tensor among its factors.
    bool has_structure : 1 = false;
    /// It is put together from tensors of lower rank alone.
    bool is_outer_product : 1 = false;
    /// False only in the zeros with which a node starts.
    bool is_analysed : 1 = true;
};

/// Each node is analysed once and keeps the result, so over time this takes constant time.
Properties properties(const Expr& expr);

inline bool is_nonnegative(const Expr& e) { return properties(e).never_negative; }
inline bool has_diagonal(const Expr& e) { return e.rank() > 1 && properties(e).has_diagonal; }
inline bool has_structure(const Expr& e) { return e.rank() > 0 && properties(e).has_structure; }
inline bool is_outer_product(const Expr& e) { return properties(e).is_outer_product; }

}  // namespace algebra
TEQ_END_EXPORTED_NAMESPACE
