#include <algorithm>
#include <array>
#include <fstream>

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <teq/error.hpp>
#include <teq/tensor.hpp>

namespace teq {
namespace {

/// The least of the machine's memory, the container's share and the process's own limits.
double usable_bytes() {
    double least =
        static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
    for (const char* path :
         {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"})
        if (double limit = 0; std::ifstream{path} >> limit) least = std::min(least, limit);
    for (const auto resource : {RLIMIT_AS, RLIMIT_DATA})
        if (rlimit limit{}; getrlimit(resource, &limit) == 0)
            least = std::min(least, static_cast<double>(limit.rlim_cur));
    return least;
}

std::string in_units(double bytes) {
    static constexpr std::array units{"bytes", "kB", "MB", "GB", "TB", "PB"};
    std::size_t unit = 0;
    for (; bytes >= 999.5 && unit + 1 < units.size(); ++unit) bytes /= 1000;
    return fmt::format("{:.3g} {}", bytes, units[unit]);
}

}  // namespace

std::size_t checked_size(const Extents& extents, std::size_t bytes_each, std::string_view what) {
    // In double, the count cannot wrap around, and it is exact whenever it fits.
    double count = 1;
    for (const std::int64_t extent : extents) {
        if (extent < 0)
            throw ValueError{fmt::format("{} has a negative size: {}", what, to_string(extents))};
        count = extent == 0 ? 0 : count * static_cast<double>(extent);
    }
    static const double limit = usable_bytes();
    const double bytes = count * static_cast<double>(bytes_each);
    if (bytes > limit)
        throw LimitError{fmt::format("{} of shape {} needs {}, but there is only {} of memory",
                                     what, to_string(extents), in_units(bytes), in_units(limit))};
    return static_cast<std::size_t>(count);
}

}  // namespace teq
