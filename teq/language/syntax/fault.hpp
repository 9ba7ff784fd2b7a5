#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include <teq/error.hpp>

namespace teq::language {

/// A stretch of the program's text, in bytes.
struct Span {
    std::uint32_t begin = 0;
    std::uint32_t end = 0;

    [[nodiscard]] std::string_view in(std::string_view text) const {
        return text.substr(begin, end - begin);
    }
};

/// An error at a byte of the program. `parse` turns it into a ParseError.
class Fault : public Error {
public:
    Fault(std::uint32_t offset, const std::string& cause, std::string hint = {})
        : Error{cause, std::move(hint)}, offset_{offset} {}

    [[nodiscard]] std::uint32_t offset() const { return offset_; }

private:
    std::uint32_t offset_;
};

}  // namespace teq::language
