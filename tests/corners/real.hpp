#pragma once

#include <cstdint>
#include <vector>

#include <boost/multiprecision/cpp_bin_float.hpp>

namespace teq::test {

/// Two hundred digits, and an exponent wide enough for exp(-1e17).
using Real = boost::multiprecision::number<
    boost::multiprecision::cpp_bin_float<200, boost::multiprecision::digit_base_10, void,
                                         std::int64_t>,
    boost::multiprecision::et_off>;
/// The entries of a tensor, in row-major order.
using Reals = std::vector<Real>;

/// erfc(x), to at least 160 digits. Boost's own is slow to compile and to run at this precision.
Real precise_erfc(const Real& x);
Real precise_erf(const Real& x);

/// The ascending eigenvalues of the symmetric part of an n x n matrix, followed by the matrix that
/// has the eigenvectors in its columns.
Reals precise_eigh(const Reals& matrix, int n);

}  // namespace teq::test
