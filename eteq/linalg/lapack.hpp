// What the kernels use in their WITH_LAPACK blocks: BLAS and LAPACK for the element type `real`.
#pragma once

#include <concepts>
#include <cstdint>
#include <cstring>
#include <limits>

#include <cblas.h>
#include <lapack.h>

#define WITH_LAPACK
#define REAL_EPSILON std::numeric_limits<real>::epsilon()
#define REAL_MIN std::numeric_limits<real>::min()

/// BLAS(trsv) is cblas_strsv or cblas_dtrsv.
#define BLAS(name) either<real>(cblas_s##name, cblas_d##name)

/// LAPACK(potrf, "U", n, a, n) calls spotrf or dpotrf, and tells whether that succeeded.
#define LAPACK(name, ...)                            \
    call_fortran(                                    \
        [](auto... arguments) {                      \
            if constexpr (std::same_as<real, float>) \
                LAPACK_s##name(arguments...);        \
            else                                     \
                LAPACK_d##name(arguments...);        \
        },                                           \
        __VA_ARGS__)

namespace teq::linalg::lapack {

/// Up to this many rows, a call of BLAS or LAPACK costs more than the arithmetic.
inline constexpr std::int64_t tiny = 8;
/// The most entries that one argument of BLAS or LAPACK can count.
inline constexpr std::int64_t max_count = std::numeric_limits<lapack_int>::max();

template <class Real>
constexpr auto either(auto for_float, auto for_double) {
    if constexpr (std::same_as<Real, float>)
        return for_float;
    else
        return for_double;
}

/// A count, which Fortran takes by its address.
struct FortranCount {
    lapack_int value;
    operator const lapack_int*() const { return &value; }
};

inline FortranCount for_fortran(std::int64_t count) { return {static_cast<lapack_int>(count)}; }
auto* for_fortran(auto* array) { return array; }

bool call_fortran(auto routine, auto... arguments) {
    lapack_int info = 0;
    routine(for_fortran(arguments)..., &info);
    return info == 0;
}

/// Turns the positions that LAPACK has left in the array, which count from 1, into reals from 0.
template <class Real>
void positions_as_reals(std::int64_t count, Real* array) {
    static_assert(sizeof(lapack_int) <= sizeof(Real));
    for (lapack_int position = 0; count-- > 0;) {
        std::memcpy(&position, reinterpret_cast<const lapack_int*>(array) + count, sizeof position);
        array[count] = static_cast<Real>(position - 1);
    }
}

}  // namespace teq::linalg::lapack
