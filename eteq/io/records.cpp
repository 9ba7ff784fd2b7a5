// Splits the text of a table into lines of cells. The separator is not known in advance, so each
// candidate is tried on the first lines, and the one that gives the most rows of numbers wins. In
// `1,5;2,5`, the semicolon gives two numbers with decimal commas, and the comma gives `5;2`.

#include "eteq/io/records.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <utility>

#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>

#include "eteq/io/formats.hpp"

namespace teq::io {
namespace {

/// The length of the whole part of `cell`, if `mark` groups its digits in threes; else 0.
std::size_t grouped_length(std::string_view cell, char mark) {
    const std::size_t start = std::min(cell.find_first_of(digits), cell.size());
    std::size_t end = std::min(cell.find_first_not_of(digits, start), cell.size());
    const std::size_t first_mark = end;
    if (end == start || end > start + 3 || cell[start] == '0' || cell.find(mark) != end) return 0;
    while (end < cell.size() && cell[end] == mark &&
           std::min(cell.find_first_not_of(digits, end + 1), cell.size()) == end + 4)
        end += 4;
    return end > first_mark ? end : 0;
}

/// Spreadsheets write their errors in capitals, in any language: `#N/A`, `#NAME?`, `#WERT!`.
bool is_spreadsheet_error(std::string_view cell) {
    return cell.starts_with('#') && cell.find_first_not_of('#') != nowhere &&
           cell.find_first_of(" abcdefghijklmnopqrstuvwxyz") == nowhere &&
           !is_number(cell.substr(1));
}

class Splitter {
public:
    Splitter(std::string_view text, char separator) : rest_{text}, separator_{separator} {}

    /// The first `limit` records. Every line that starts with `#` is among the comments too.
    Records split(std::size_t limit = nowhere) && {
        Records records{separator_, {}, {}};
        for (bool blank = false; !rest_.empty() && records.content.size() < limit; end_line()) {
            const std::string_view line = rest_.substr(0, rest_.find_first_of("\r\n"));
            const std::string_view content = trimmed(line);
            const bool follows_blank = std::exchange(
                blank, content.empty() && (separator_ != '\t' || line.find('\t') == nowhere));
            if (content.starts_with('#'))
                records.comments.push_back(
                    Splitter{trimmed(content.substr(1)), separator_}.record(line_, false));
            if (blank || is_remark(content))
                rest_.remove_prefix(line.size());
            else
                records.content.push_back(record(line_, follows_blank));
        }
        return records;
    }

private:
    /// A sure comment, a Markdown fence, Excel's hint at the separator, or a DOS end mark.
    static bool is_remark(std::string_view line) {
        return line.starts_with("# ") || line.starts_with("```") || line == "\x1a" ||
               (line.size() <= 5 && line.starts_with("sep="));
    }

    void end_line() {
        // Python's csv module writes CR CR LF to a file that Windows opened as text.
        const std::size_t length = rest_.starts_with("\r\r\n") ? 3
                                   : rest_.starts_with("\r\n") ? 2
                                                               : 1;
        rest_.remove_prefix(std::min(length, rest_.size()));
        ++line_;
    }

    [[nodiscard]] std::size_t cell_end(std::size_t from) const {
        const auto ends = [this](char c) {
            return c == separator_ || c == '\r' || c == '\n' || (separator_ == ' ' && c == '\t');
        };
        return std::find_if(rest_.begin() + from, rest_.end(), ends) - rest_.begin();
    }

    /// The end of the cell that a quote opens. A quote that nothing closes at the end of a cell is
    /// an ordinary character, so that it cannot swallow the rows below.
    [[nodiscard]] std::size_t quoted_end(std::size_t opening) const {
        for (std::size_t at = rest_.find('"', opening + 1); at != nowhere;
             at = rest_.find('"', at + 1)) {
            const std::size_t next = rest_.find_first_not_of(' ', at + 1);
            if (next == at + 1 && rest_[next] == '"' && rest_[at - 1] != '\\') {
                ++at;
                continue;
            }
            const std::size_t end = separator_ == ' ' ? at + 1 : std::min(next, rest_.size());
            if (cell_end(end) == end) return end;
            if (rest_[at - 1] != '\\') break;
        }
        return cell_end(0);
    }

    Record record(std::size_t line, bool follows_blank_line) {
        Record record{line, {}, follows_blank_line};
        while (true) {
            std::string_view cell = trimmed(rest_.substr(0, cell_end(0)));
            const std::size_t end =
                cell.starts_with('"') ? quoted_end(cell.data() - rest_.data()) : cell_end(0);
            cell = trimmed(rest_.substr(0, end));
            line_ += std::ranges::count(cell, '\n');
            rest_.remove_prefix(end);
            if (cell.size() > 1 && cell.starts_with('"') && cell.ends_with('"')) {
                if (record.cells.empty()) record.quotes_first = cell.find(separator_) == nowhere;
                record.cells.push_back(trimmed(cell.substr(1, cell.size() - 2)));
            } else if (separator_ != ' ' || !cell.empty()) {
                record.quotes_all = record.quotes_all && cell.empty();
                record.cells.push_back(cell);
            }
            if (rest_.empty() || rest_.front() == '\r' || rest_.front() == '\n') return record;
            rest_.remove_prefix(1);
        }
    }

    std::string_view rest_;
    char separator_;
    std::size_t line_ = 1;
};

/// The separator that gives the most rows of numbers, or else of numbers and text, or else the most
/// lines as wide as the one before. Titles may hold any separator.
char find_separator(std::string_view text) {
    constexpr std::size_t sample = 200;
    char best = ',';
    std::array<int, 3> best_score{};
    for (const char separator : std::string_view{";,\t| "}) {
        std::array<int, 3> score{};
        std::size_t width = 0;
        for (const Record& record : Splitter{text, separator}.split(sample).content) {
            const Cells& cells = record.cells;
            const bool is_even = std::exchange(width, cells.size()) == cells.size();
            if (cells.size() < 2) continue;
            const bool has_number = std::ranges::any_of(cells, is_number);
            score[0] += has_number && is_data(cells) ? 1 : 0;
            score[1] += has_number && is_even ? 1 : 0;
            score[2] += is_even && separator != ' ' ? 1 : 0;
        }
        if (score <= best_score) continue;
        best_score = score;
        best = separator;
    }
    return best;
}

/// A line that starts with `#` is a row if it is as wide as the table and starts with an error, or
/// with a label such as `#12` beside numbers. In a column of numbers, `#12` is commented out.
void remove_comments(std::vector<Record>& records) {
    const auto is_marked = [](const Record& record) {
        return !record.quotes_first && record.cells.front().starts_with('#');
    };
    const auto last = std::find_if_not(records.rbegin(), records.rend(), is_marked);
    const Cells model = last == records.rend() ? Cells{} : last->cells;
    std::erase_if(records, [&](const Record& record) {
        const Cells& cells = record.cells;
        if (!is_marked(record)) return false;
        if (cells.size() != model.size()) return true;
        if (is_spreadsheet_error(cells.front())) return false;
        return (is_number(cells.front().substr(1)) && is_number(model.front())) ||
               std::ranges::none_of(
                   cells, [](std::string_view cell) { return is_number(cell) || is_gap(cell); });
    });
}

}  // namespace

Records split_records(std::string_view text) {
    Records records = Splitter{text, find_separator(text)}.split();
    remove_comments(records.content);
    return records;
}

template <class T>
std::optional<T> cell_value(std::string_view cell, char decimal_mark) {
    if (decimal_mark == '.')
        if (const auto value = parse_number<T>(cell)) return value;
    // Spaces that do not break, and apostrophes, can only group thousands.
    std::string plain{cell};
    for (const char* mark : {"\u00A0", "\u202F", "\u2019"}) boost::replace_all(plain, mark, "'");
    const char other_mark = decimal_mark == '.' ? ',' : '.';
    const char group_mark = plain.find('\'') != nowhere ? '\'' : other_mark;
    const std::size_t grouped = grouped_length(plain, group_mark);
    if (plain.find(group_mark, grouped) != nowhere) return std::nullopt;
    std::erase(plain, group_mark);
    if (plain.find(other_mark) != nowhere) return std::nullopt;
    std::ranges::replace(plain, decimal_mark, '.');
    return parse_number<T>(plain);
}

template std::optional<double> cell_value(std::string_view, char);
template std::optional<std::int64_t> cell_value(std::string_view, char);

bool is_number(std::string_view cell) {
    return cell_value<double>(cell, '.') || cell_value<double>(cell, ',');
}

bool is_gap(std::string_view cell) {
    static constexpr auto words = std::to_array<std::string_view>(
        {"NA", "N/A", "n.a.", "<NA>", "NaT", "null", "\\N", "None", "nil", "missing", "–", "—"});
    return cell.find_first_not_of("-.?*") == nowhere || is_spreadsheet_error(cell) ||
           std::ranges::any_of(words, [&](auto word) { return boost::iequals(cell, word); });
}

bool is_data(const Cells& cells) {
    return std::ranges::all_of(cells, [](auto cell) { return is_number(cell) || is_gap(cell); });
}

}  // namespace teq::io
