// The kernels in this folder are C99, and each is written once for three uses.
//
// - routines.cpp includes them in a class template over `real`, for both evaluators. It defines
//   WITH_LAPACK, so there a kernel hands all but tiny matrices to BLAS or LAPACK. The
//   blocks that do so are only ever compiled there, and use what ../lapack.hpp defines.
// - C export copies the functions that a program needs, without the WITH_LAPACK blocks, and with
//   `float` or `double` for `real`. See eteq/compiler/c/helpers.cpp.
// - The linter compiles each file alone, as C, with the definitions below.
//
// A file holds static functions and structs, each after those that it uses. Matrices are row-major.
// Nothing allocates, and no result may overlap another argument.
#pragma once

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#ifndef WITH_LAPACK
typedef double real;
#define REAL_EPSILON DBL_EPSILON
#define REAL_MIN DBL_MIN
/// The version of a function for double, whatever `real` is.
#define IN_DOUBLE(function) function
#endif
