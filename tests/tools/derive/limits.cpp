#include <doctest/doctest.h>

#include <teq/io.hpp>

#include "tests/tools/shell.hpp"

namespace teq::test {
namespace {

/// The line, with 50 MB for tensors and 20 seconds of processor time.
std::string capped(const std::string& line) { return "ulimit -m 50000; ulimit -t 20; " + line; }

/// An archive of one array, whose two headers state this size for it.
std::string archive_stating(std::string bytes, std::uint32_t size) {
    for (const std::size_t field : {bytes.find("PK\3\4") + 22, bytes.find("PK\1\2") + 24})
        for (std::size_t k = 0; k < 4; ++k) bytes[field + k] = static_cast<char>(size >> 8 * k);
    return bytes;
}

TEST_CASE_FIXTURE(Shell, "what is past a limit is refused within caps on memory and time") {
    check_refusal(capped("derive '9^9^9^9*x'"), "16384 bits");
    check_refusal(capped("derive x --at x=" + std::string(5000, '[')), "64 deep");
    check_refusal(capped("derive 'x: [n, n]; x' --size n=4294967296 --format c"), "64 bits");
    check_refusal(capped("derive 'x: [n]; sum(x^2)' --size n=10000000 --format sparse"), "memory");
    check_refusal(capped("derive 'x*zeros([10^18, 0])' --at x=1"), "memory");
    check_refusal(capped("derive 'x*ones(10^6)' --at x=1 --backend reference --format json"),
                  "the JSON of a result");
    check_refusal(capped("ln -s /dev/zero endless.npy; derive x --at x=endless.npy"),
                  "reading endless.npy");
}

TEST_CASE_FIXTURE(Shell,
                  "an archive is not unpacked past memory, nor past the size that it states") {
    write_npz(path() / "x.npz", {{"x", Tensor{DType::f64, {100}}}});
    const std::string honest = read_file(path() / "x.npz");
    std::ignore = file("huge.npz", archive_stating(honest, 4'000'000'000));
    std::ignore = file("small.npz", archive_stating(honest, 200));
    check_refusal(capped("derive 'x: [n]; sum(x)' --at huge.npz"), "unpacking huge.npz needs 8 GB");
    check_refusal(capped("derive 'x: [n]; sum(x)' --at small.npz"),
                  "small.npz is truncated or damaged");
}

TEST_CASE_FIXTURE(Shell, "a file that does not fit leaves the old one, and nothing else") {
    const auto kept = file("out.npy", "old");
    check_refusal("ulimit -f 1; derive 'x*ones(1000)' --at x=1 -o out.npy", "File too large");
    CHECK(read_file(kept) == "old");
    CHECK(output("LC_ALL=C ls -A") == ".err\n.out\nout.npy\n");
}

}  // namespace
}  // namespace teq::test
