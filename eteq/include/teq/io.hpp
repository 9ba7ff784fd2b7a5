#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <teq/evaluate.hpp>
#include <teq/tensor.hpp>

// A std::filesystem::path converts to the strings taken here; its header is slow to compile.
// A file that is missing, truncated or damaged gives a FileError that names it and the cause.
TEQ_BEGIN_EXPORTED_NAMESPACE

using NamedTensors = std::vector<std::pair<std::string, Tensor>>;

/// Reads a number or nested lists, such as `[[1, 2e3], [nan, -inf]]`; throws ValueError. As i64,
/// here and in tables, every number must be whole, and is exact.
Tensor parse_tensor(std::string_view text, DType dtype = DType::f64);

/// Reads a NumPy array of either order and endianness. Integers become i64, and half floats f32.
Tensor read_npy(const std::string& path);
/// Reads the arrays of a NumPy archive, compressed or not, in the archive's order.
NamedTensors read_npz(const std::string& path);
/// Reads a table of numbers as a matrix, without its titles, headings and row labels.
Tensor read_csv(const std::string& path, DType dtype = DType::f64);
/// Reads the value of an input with `rank` axes from a `.npy` file, or from a table (`.csv`,
/// `.tsv`, `.txt`), whose single row or column serves as a vector and whose single cell as a
/// scalar. `dtype` is for tables, since a `.npy` file has its own.
Tensor read_tensor(const std::string& path, int rank, DType dtype = DType::f64);
/// Gives each symbol the array of its name in a `.npz` file, or the column under its name in a
/// table, if there is one. Other arrays and columns may hold anything, such as text or gaps.
Bindings read_bindings(const std::string& path, const std::vector<Expr>& symbols);

void write_npy(const std::string& path, const Tensor& tensor);
void write_npz(const std::string& path, const NamedTensors& tensors);

/// All the bytes of a file.
std::string read_file(const std::string& path);
/// Writes a file whole or not at all, as the writers above do: after an error or an interrupt, an
/// existing file is as it was. Links are followed, and devices and pipes are written directly.
void write_file(const std::string& path, std::string_view content);
/// The same for content in pieces, which need not be joined in memory.
void write_file(const std::string& path, std::span<const std::string_view> pieces);

TEQ_END_EXPORTED_NAMESPACE
