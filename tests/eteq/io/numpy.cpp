#include <filesystem>

#include <teq/teq.hpp>

#include "tests/support/errors.hpp"
#include "tests/support/near.hpp"
#include "tests/support/scratch.hpp"

namespace teq::test {
namespace {

std::filesystem::path saved_by_numpy(const char* name) {
    return std::filesystem::path{TEQ_ARRAY_FILES} / name;
}

std::string npy_with(const std::string& header, const std::string& data = {}) {
    return std::string{"\x93NUMPY\1\0", 8} + static_cast<char>(header.size()) + '\0' + header +
           data;
}

TEST_CASE("arrays that NumPy saved read the same in every type and order") {
    const NamedTensors arrays = read_npz(saved_by_numpy("types.npz"));
    CHECK(arrays.size() == 23);
    for (const auto& [name, tensor] : arrays) {
        INFO(std::string{name});
        CHECK(tensor.cast(DType::i64) == evaluate(reshape(arange(24), {2, 3, 4})));
        const bool is_float = name[1] == 'f';
        CHECK(tensor.dtype() == (!is_float        ? DType::i64
                                 : name[2] == '8' ? DType::f64
                                                  : DType::f32));
    }

    const NamedTensors corners = read_npz(saved_by_numpy("corners.npz"));
    REQUIRE(corners.size() == 5);
    CHECK(corners[0].second == Tensor{2.5});
    CHECK(corners[1].second == Tensor{DType::f64, {0, 3}});
    CHECK(corners[2].second == Tensor{{1, 0}, {2}, DType::boolean});
    CHECK(corners[3].second == near("[-128]"));
    CHECK(corners[4].second == relatively_near(parse_tensor("[-65504, 5.9604645e-8, inf, nan]")));
}

TEST_CASE("written arrays read back under any name") {
    const ScratchFolder folder;
    const NamedTensors arrays{{"grad_out@a/b \"θ\"\\", parse_tensor("[[1, nan], [-0.0, 1e300]]")},
                              {"tab\tand\x01", 1.0},
                              {"x.npy", Tensor{{1}, {1}, DType::f32}},
                              {"", Tensor{{-7}, {}, DType::i64}},
                              {"none", Tensor{DType::boolean, {2, 0}}}};
    for (const NamedTensors& written : {arrays, NamedTensors{}}) {
        write_npz(folder.path() / "a.npz", written);
        CHECK((read_npz(folder.path() / "a.npz") == written));
    }
    for (const auto& [name, tensor] : arrays) {
        write_npy(folder.path() / "a.npy", tensor);
        CHECK(read_tensor(folder.path() / "a.npy", 0) == tensor);
    }
    CHECK_ERROR(write_npz(folder.path() / "a.npz", {{"x", 1.0}, {"x", 2.0}}), ValueError,
                "two arrays");
}

TEST_CASE("an array file cut at any byte is reported as truncated") {
    const ScratchFolder folder;
    write_npy(folder.path() / "whole.npy", parse_tensor("[1, 2]"));
    write_npz(folder.path() / "whole.npz", {{"x", 1.0}});
    const std::string npy = read_file(folder.path() / "whole.npy");
    const std::string npz = read_file(folder.path() / "whole.npz");
    for (std::size_t size = 0; size < npy.size(); ++size)
        CHECK_ERROR(read_npy(folder.file("cut.npy", npy.substr(0, size))), FileError,
                    "cut.npy is truncated");
    for (std::size_t size = 2; size < npz.size(); ++size)
        CHECK_ERROR(read_npz(folder.file("cut.npz", npz.substr(0, size))), FileError,
                    "cut.npz is truncated");
}

TEST_CASE("a damaged or foreign array file is refused") {
    const ScratchFolder folder;
    const auto read = [&](const std::string& descr, const std::string& shape) {
        const std::string header =
            "{'descr': " + descr + ", 'fortran_order': False, 'shape': " + shape + "}";
        return read_npy(folder.file("a.npy", npy_with(header, std::string(8, '\xff'))));
    };
    CHECK(read("'<i8'", "(1L,)") == near("[-1]"));
    CHECK_ERROR(read("'<u8'", "()"), UnsupportedError, "does not fit an i64");
    CHECK_ERROR(read("'<c16'", "()"), UnsupportedError, "<c16");
    CHECK_ERROR(read("'|O'", "()"), UnsupportedError, "|O");
    CHECK_ERROR(read("[('a', '<f8')]", "()"), UnsupportedError, "records");
    CHECK_ERROR(read("'<f8'", "(-1,)"), FileError, "shape");
    CHECK_ERROR(read("'<f8'", "(1, 1"), FileError, "shape");
    CHECK_ERROR(read("'<f8'", "(4294967296, 4294967296)"), FileError, "truncated");
    CHECK_ERROR(read("'<f8'", "(1000000000000000000, 0)"), LimitError, "memory");
    CHECK_ERROR(read_npy(folder.file("a.npy", npy_with("{}"))), FileError, "no descr");
    CHECK_ERROR(read_npy(folder.file("a.npy", "1,2,3")), FileError, "not a .npy file");
    CHECK_ERROR(read_npz(folder.file("a.npz", "1,2,3")), FileError, "not a .npz file");

    std::string flipped = read_file(saved_by_numpy("corners.npz"));
    flipped[flipped.find("NUMPY") + 128] ^= 1;
    CHECK_ERROR(read_npz(folder.file("a.npz", flipped)), FileError, "CRC");
}

}  // namespace
}  // namespace teq::test
