#include "teq/ops/special_functions.hpp"

#include <cmath>
#include <limits>

#include <boost/math/special_functions/polygamma.hpp>

namespace teq::detail {

double log_gamma(double x) {
    int sign = 0;
    return ::lgamma_r(x, &sign);
}

double polygamma_value(double n, double x) {
    using namespace boost::math::policies;
    using Quiet =
        policy<domain_error<ignore_error>, pole_error<ignore_error>, overflow_error<ignore_error>,
               evaluation_error<ignore_error>, rounding_error<ignore_error>, promote_double<false>>;
    constexpr double max_order = 1000;
    constexpr double infinity = std::numeric_limits<double>::infinity();
    if (!(n >= 0 && n <= max_order && n == std::floor(n) && x > -infinity))
        return std::numeric_limits<double>::quiet_NaN();
    if (x == infinity) return n == 0 ? infinity : 0;
    if (x == 0) return std::fmod(n, 2) == 0 ? -infinity : infinity;
    return boost::math::polygamma(static_cast<int>(n), x, Quiet{});
}

}  // namespace teq::detail
