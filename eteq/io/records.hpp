#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

// The text of a table, as lines of cells. What the lines mean is left to csv.cpp.
namespace teq::io {

using Cells = std::vector<std::string_view>;

/// A line of a table, or several if a quoted cell has line ends in it.
struct Record {
    std::size_t line = 0;
    /// Without their quotes and the blanks around them.
    Cells cells;
    bool follows_blank_line = false;
    /// Whether the first cell is in quotes that it could do without.
    bool quotes_first = false;
    bool quotes_all = true;
};

struct Records {
    /// A space stands for any run of blanks.
    char separator;
    /// All but blank lines and comments.
    std::vector<Record> content;
    /// Without their `#`.
    std::vector<Record> comments;
};

/// Splits the text at the separator that suits it best.
Records split_records(std::string_view text);

/// The double or int64_t in a cell, given its decimal mark. The other mark may group thousands.
template <class T>
std::optional<T> cell_value(std::string_view cell, char decimal_mark);
/// Whether the cell is a number, with either decimal mark.
bool is_number(std::string_view cell);
/// Whether the cell is empty, or is what spreadsheets and statistics programs write for no value.
bool is_gap(std::string_view cell);
/// Whether there is nothing but numbers and gaps.
bool is_data(const Cells& cells);

}  // namespace teq::io
