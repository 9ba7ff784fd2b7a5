// Reads a table as people and spreadsheets save it, by telling its rows from titles, headings and
// row labels. This gives the matrix [[1.5, 2], [3, 4]], or two columns named x and y:
//
//     Measurements
//     ;x;y
//     first;1,5;2
//     second;3;4
//
// A line or a column that could be either is refused, since a wrong guess would drop data or make
// some up.

#include <algorithm>
#include <numeric>
#include <optional>
#include <set>

#include <boost/algorithm/string/predicate.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <teq/error.hpp>
#include <teq/io.hpp>

#include "eteq/io/formats.hpp"
#include "eteq/io/records.hpp"

namespace teq {
namespace io {
namespace {

using Columns = std::vector<std::size_t>;

std::size_t filled(const Record& record) {
    return record.cells.size() - std::ranges::count(record.cells, std::string_view{});
}

/// The number of cells up to the last that is not empty.
std::size_t used_width(const Record& record) {
    std::size_t count = record.cells.size();
    while (count > 0 && record.cells[count - 1].empty()) --count;
    return count;
}

std::string_view cell_of(const Record& record, std::size_t column) {
    return column < record.cells.size() ? record.cells[column] : std::string_view{};
}

/// Whether a cell is more likely a mistyped number than a name: it starts as one, perhaps in
/// full-width digits, or its last word is a decimal fraction.
bool resembles_data(std::string_view cell) {
    const std::string_view bare =
        cell.substr(std::min(cell.find_first_not_of("+-.$(<>~"), cell.size()));
    const std::string_view last_word = cell.substr(cell.rfind(' ') + 1);
    return is_number(cell) || bare.find_first_of(digits) == 0 ||
           (bare >= "\uFF10" && bare < "\uFF1A") ||
           (last_word.find('.') != nowhere && is_number(last_word));
}

bool is_digits(std::string_view cell) {
    return !cell.empty() && cell.find_first_not_of(digits) == nowhere;
}

/// Whether the cells are `first`, `first + 1` and so on.
bool counts_from(std::int64_t first, std::span<const std::string_view> cells) {
    return !cells.empty() &&
           std::ranges::all_of(cells, [&](auto cell) { return cell == std::to_string(first++); });
}

/// The line under the headings in Markdown, as in `|---|--:|`.
bool is_rule(const Record& record) {
    return std::ranges::all_of(
               record.cells, [](auto cell) { return cell.find_first_not_of("-=:+") == nowhere; }) &&
           std::ranges::any_of(record.cells, [](auto cell) { return cell.size() > 2; });
}

class Table {
public:
    explicit Table(const std::string& path) : source_{path}, text_{read_file(path)} {
        if (text_.find('\0') != nowhere)
            throw FileError{source_ + " is not UTF-8 text", "save it as CSV in UTF-8"};
        records_ = split_records(text_);
        std::vector<Record>& content = records_.content;
        if (const auto rule = std::ranges::find_if(content, is_rule);
            rule != content.end() && (records_.separator == '|' || records_.separator == ' ') &&
            std::none_of(content.begin(), rule, [](auto& above) { return is_data(above.cells); }))
            content.erase(rule);
        // Spreadsheets pad a table down to the last row that was ever touched.
        const auto padding = std::find_if(content.rbegin(), content.rend(), [](auto& line) {
            return filled(line) > 0 || line.cells.size() == 1;
        });
        if (padding - content.rbegin() > 1) content.erase(padding.base(), content.end());
        start_at(first_sure_row());
    }
    Table(const Table&) = delete;
    Table& operator=(const Table&) = delete;

    Tensor matrix(DType dtype) && {
        if (starts_with_numbered_heading())
            start_at(above_.size() + 1);
        else
            while (!above_.empty() && may_be_row(above_.back())) start_at(above_.size() - 1);
        refuse_counting_first_row();
        const Columns columns = columns_of_numbers();
        if (columns.size() == 1) refuse_blank_lines();
        if (columns.front() > 0) refuse_totals();
        return read(columns, find_decimal_mark(columns), dtype);
    }

    NamedTensors columns(std::span<const NamedType> wanted) && {
        std::set<std::string_view> names;
        for (const auto& [name, dtype] : wanted) names.insert(name);
        const Record& heading = find_heading(names);
        const std::size_t labels = has_labels_without_heading(heading) ? 1 : 0;
        for (const Record& row : rows_) {
            require_width(row, rows_.front(), nowhere);
            if (used_width(row) > labels + heading.cells.size() ||
                row.cells.size() < labels + used_width(heading))
                require_width(row, heading, nowhere);
        }
        if (heading.cells.size() + labels == 1) refuse_blank_lines();
        refuse_totals();

        Columns columns;
        std::vector<NamedType> found;
        for (const NamedType& each : wanted) {
            const auto place = std::ranges::find(heading.cells, each.first);
            if (place == heading.cells.end()) continue;
            if (std::ranges::count(heading.cells, each.first) > 1)
                fail(heading.line, fmt::format("two columns are named {}", each.first));
            columns.push_back(labels + (place - heading.cells.begin()));
            found.push_back(each);
        }
        const char decimal_mark = find_decimal_mark(columns);
        NamedTensors tensors;
        for (std::size_t k = 0; const auto& [name, dtype] : found)
            tensors.emplace_back(name, read({columns[k++]}, decimal_mark, dtype));
        return tensors;
    }

private:
    [[noreturn]] void fail(std::size_t line, std::string_view cause, std::string hint = {}) const {
        throw FileError{fmt::format("{}, line {}: {}", source_, line, cause), std::move(hint)};
    }

    void start_at(std::size_t first_row) {
        above_ = std::span{records_.content}.first(first_row);
        rows_ = std::span{records_.content}.subspan(first_row);
        if (rows_.empty()) throw FileError{source_ + " has no row of numbers"};
    }

    /// The first line of nothing but numbers and gaps, or that fills the table and has a number.
    [[nodiscard]] std::size_t first_sure_row() const {
        const std::vector<Record>& all = records_.content;
        std::size_t full = 0;
        for (auto last = all.rbegin(); last != all.rend() && full == 0; ++last)
            full = filled(*last);
        const auto is_row = [&](const Record& line) {
            return (filled(line) > 0 && is_data(line.cells)) ||
                   (filled(line) >= full && std::ranges::any_of(line.cells, resembles_data));
        };
        return std::ranges::find_if(all, is_row) - all.begin();
    }

    /// Whether the line just above the rows may be one of them, with gaps or damage.
    [[nodiscard]] bool may_be_row(const Record& line) const {
        // Empty cells between a title and the rows only keep them apart.
        if (filled(line) == 0)
            return line.cells.size() == 1 || above_.size() == 1 ||
                   used_width(above_.rbegin()[1]) != 1 ||
                   resembles_data(above_.rbegin()[1].cells.front());
        if (line.cells.size() >= rows_.front().cells.size())
            return std::ranges::any_of(line.cells, resembles_data);
        return records_.separator != ' ' && !rows_.front().follows_blank_line &&
               std::ranges::any_of(line.cells, is_number);
    }

    [[nodiscard]] bool first_row_may_be_heading() const {
        return rows_.size() > 1 && (above_.empty() || filled(above_.back()) < filled(rows_[0]));
    }

    /// pandas numbers the columns that have no name, and R puts only headings and text in quotes.
    [[nodiscard]] bool starts_with_numbered_heading() const {
        if (!first_row_may_be_heading()) return false;
        const Cells& cells = rows_[0].cells;
        if (cells.front().empty() && !rows_[1].cells.front().empty() &&
            counts_from(0, std::span{cells}.subspan(1)))
            return true;
        return rows_[0].quotes_first && rows_[0].quotes_all && filled(rows_[0]) > 0 &&
               std::ranges::none_of(rows_.subspan(1), &Record::quotes_all);
    }

    /// Column numbers or years above nothing but fractions are as likely headings as a row.
    void refuse_counting_first_row() const {
        const Cells& cells = rows_[0].cells;
        const std::int64_t first = parse_number<std::int64_t>(cells.front()).value_or(-1);
        const bool is_year = first >= 1800 && first < 2200 && cells.size() > 1;
        if (first_row_may_be_heading() && (first == 0 || is_year) && counts_from(first, cells) &&
            std::ranges::all_of(rows_.subspan(1), [](const Record& row) {
                return std::ranges::all_of(
                    row.cells, [](auto cell) { return cell.find_first_of(".,eE") != nowhere; });
            }))
            fail(rows_[0].line, "these whole numbers above fractions may be headings or a row",
                 fmt::format("remove the line if it is headings, or else write {}.0", first));
    }

    /// The line that has most of the names. A comment just above the rows, as `numpy.savetxt`
    /// writes, or a line with numbers counts only if there is no other.
    const Record& find_heading(const std::set<std::string_view>& names) {
        const auto score = [&](const Record& line) {
            return std::pair{
                std::ranges::count_if(line.cells, [&](auto cell) { return names.contains(cell); }),
                filled(line)};
        };
        auto best = std::ranges::max_element(above_, {}, score);
        const auto comment =
            std::ranges::find(records_.comments, records_.content[0].line - 1, &Record::line);
        if (best == above_.end() || score(*best).first == 0) {
            if (comment != records_.comments.end() && score(*comment).first > 0) {
                start_at(0);
                return *comment;
            }
            if (score(rows_.front()).first == 0) refuse_names(names);
            start_at(above_.size() + 1);
        } else {
            start_at(best - above_.begin() + 1);
        }
        return above_.back();
    }

    [[noreturn]] void refuse_names(const std::set<std::string_view>& names) const {
        const auto listed = [](const auto& all) {
            const Cells some{all.begin(),
                             std::next(all.begin(), std::min(all.size(), most_listed))};
            return fmt::format("{}{}", fmt::join(some, ", "),
                               some.size() < all.size() ? ", ..." : "");
        };
        throw FileError{
            fmt::format("{} has no column named after a variable: {}", source_, listed(names)),
            above_.empty() ? "put a line of headings above its rows"
                           : "its headings are " + listed(above_.back().cells)};
    }

    [[nodiscard]] std::size_t width() const {
        return used_width(*std::ranges::max_element(rows_, {}, used_width));
    }

    /// R's `write.table` gives its row labels no heading, so that line is one cell short. A title
    /// can be too, and so is the heading of one column of decimal commas.
    [[nodiscard]] bool has_labels_without_heading(const Record& heading) const {
        const std::size_t count = heading.cells.size();
        if (filled(heading) != count || count + 1 != width()) return false;
        Cells labels;
        for (const Record& row : rows_) labels.push_back(row.cells.front());
        const auto quotes_label = [](const Record& row) {
            return row.quotes_first && !row.quotes_all;
        };
        if (std::ranges::all_of(rows_, quotes_label) || std::ranges::none_of(labels, [](auto cell) {
                return resembles_data(cell) || is_gap(cell);
            }))
            return true;
        if (rows_.front().follows_blank_line) return false;

        const auto may_be_decimal = [](const Record& row) {
            const char* start = row.cells.front().data();
            return row.cells.size() == 1 || is_number({start, row.cells[1].end()});
        };
        if (count == 1 && records_.separator == ',' && std::ranges::all_of(rows_, may_be_decimal))
            fail(heading.line, "there is one heading, so the commas may mark decimals or columns",
                 "save the numbers with a decimal point, or give each column a heading");
        const bool counting = counts_from(0, labels) || counts_from(1, labels);
        if (counting && count > 1 && labels.size() > 1) return true;
        if (counting || (count > 1 && std::ranges::all_of(labels, is_digits) &&
                         std::set(labels.begin(), labels.end()).size() == labels.size()))
            fail(heading.line, "one heading is missing, so column 1 may hold row labels or numbers",
                 "give each column a heading, or remove the labels or this line");
        return false;
    }

    /// Whether a heading names the column. There may be several lines of them, as with units.
    [[nodiscard]] bool is_named(std::size_t column) const {
        for (auto line = above_.rbegin(); line != above_.rend(); ++line) {
            if (line != above_.rbegin() && filled(*line) < 2) break;
            const std::string_view name = cell_of(*line, column);
            // This is what pandas calls its own row labels once it has read them back.
            if (!name.empty() && !name.starts_with("Unnamed: ")) return true;
        }
        return false;
    }

    /// Leaves out row labels, and the margins that have neither values nor a name, as after a
    /// trailing separator.
    [[nodiscard]] Columns columns_of_numbers() const {
        const auto is_unused = [&](std::size_t column) {
            return std::ranges::all_of(rows_,
                                       [&](auto& row) { return cell_of(row, column).empty(); });
        };
        std::size_t begin = 0;
        std::size_t end = std::max<std::size_t>(width(), 1);
        const bool has_heading = !above_.empty() && above_.back().cells.size() >= end;
        if (has_heading && above_.back().cells.size() == rows_.front().cells.size())
            end = std::max(end, used_width(above_.back()));
        for (const Record& row : rows_) require_width(row, rows_.front(), end);

        if (has_heading && is_named(end - 1))
            while (!is_named(begin)) ++begin;
        else if (!above_.empty() && has_labels_without_heading(above_.back()))
            begin = 1;
        else
            while (begin + 1 < end && is_unused(begin)) ++begin;
        Columns columns(end - begin);
        std::iota(columns.begin(), columns.end(), begin);
        return columns;
    }

    /// Two lines may differ only in empty cells after the first `used`.
    void require_width(const Record& row, const Record& model, std::size_t used) const {
        if (row.cells.size() != model.cells.size() &&
            std::min(row.cells.size(), model.cells.size()) < used)
            fail(row.line, fmt::format("{} columns, but line {} has {}", row.cells.size(),
                                       model.line, model.cells.size()));
    }

    /// Beside labels that are not read, a line of totals would pass for one more observation.
    void refuse_totals() const {
        const std::string_view label = rows_.back().cells.front();
        for (const char* word : {"total", "totals", "grand total", "sum"})
            if (boost::iequals(label.substr(0, label.find(':')), word) && rows_.size() > 2 &&
                std::ranges::count(rows_, label, [](auto& row) { return row.cells.front(); }) == 1)
                fail(rows_.back().line,
                     fmt::format("{} looks like a line of totals", excerpt(label)),
                     "remove the line, or give it another label");
    }

    /// In a single column, a blank line is how a spreadsheet writes a gap.
    void refuse_blank_lines() const {
        for (const Record& row : rows_.subspan(above_.empty() ? 1 : 0))
            if (row.follows_blank_line)
                fail(row.line - 1, "a blank line in a single column may be a missing value",
                     "remove the line, or write nan");
    }

    /// The mark of the first cell that can be read only one way.
    [[nodiscard]] std::optional<char> proven_mark(const Columns& columns) const {
        for (const Record& row : rows_)
            for (const std::size_t column : columns) {
                const std::string_view cell = cell_of(row, column);
                if (cell.find_first_of(".,") == nowhere) continue;
                const bool point = cell_value<double>(cell, '.').has_value();
                if (point != cell_value<double>(cell, ',').has_value()) return point ? '.' : ',';
            }
        return std::nullopt;
    }

    /// Other columns of numbers can prove the mark too. A point needs no proof.
    [[nodiscard]] char find_decimal_mark(const Columns& columns) const {
        if (const auto mark = proven_mark(columns)) return *mark;
        for (std::size_t other = 0; other < rows_[0].cells.size(); ++other)
            if (const auto mark = proven_mark({other});
                mark && (mark == '.' || records_.separator != ',') &&
                std::ranges::all_of(rows_,
                                    [&](auto& row) { return is_data({cell_of(row, other)}); }))
                return *mark;
        for (const Record& row : rows_)
            for (const std::size_t column : columns)
                if (const auto cell = cell_of(row, column);
                    cell.find(',') != nowhere && is_number(cell))
                    fail(row.line,
                         fmt::format("the comma in {} may mark decimals or thousands",
                                     excerpt(cell)),
                         "save the numbers with a decimal point and without grouping");
        return '.';
    }

    [[noreturn]] void reject(const Record& row, std::size_t column, char decimal_mark) const {
        const std::string_view cell = cell_of(row, column);
        if (is_gap(cell))
            fail(row.line,
                 filled(row) == 0 && row.cells.size() > 1
                     ? "the row has no values"
                     : fmt::format("column {} has no value", column + 1),
                 "fill it in, remove the row, or write nan");
        fail(row.line,
             fmt::format("{} in column {} is not {}", excerpt(cell), column + 1,
                         cell_value<double>(cell, decimal_mark) ? whole_number : "a number"));
    }

    [[nodiscard]] Tensor read(const Columns& columns, char decimal_mark, DType dtype) const {
        return read_numbers_as(dtype, [&]<class T>(T /*type*/) {
            Tensor table = Tensor::uninitialized(dtype_of<T>,
                                                 {std::ssize(rows_), std::ssize(columns)}, source_);
            T* next = table.data<T>().data();
            for (const Record& row : rows_)
                for (const std::size_t column : columns) {
                    const auto value = cell_value<T>(cell_of(row, column), decimal_mark);
                    if (!value) reject(row, column, decimal_mark);
                    *next++ = *value;
                }
            return table;
        });
    }

    static constexpr std::size_t most_listed = 12;

    std::string source_;
    std::string text_;
    Records records_{};
    /// The titles and headings, and the rest.
    std::span<const Record> above_;
    std::span<const Record> rows_;
};

}  // namespace

NamedTensors read_columns(const std::string& path, std::span<const NamedType> wanted) {
    return Table{path}.columns(wanted);
}

}  // namespace io

Tensor read_csv(const std::string& path, DType dtype) { return io::Table{path}.matrix(dtype); }

}  // namespace teq
