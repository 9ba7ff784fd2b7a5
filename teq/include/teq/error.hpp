#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#include <teq/detail/visibility.hpp>

TEQ_BEGIN_EXPORTED_NAMESPACE

/// The base of everything the library throws. `what()` names the cause; `hint()` may offer a fix.
class Error : public std::runtime_error {
public:
    explicit Error(const std::string& cause, std::string hint = {})
        : std::runtime_error{cause}, hint_{std::move(hint)} {}

    [[nodiscard]] const std::string& hint() const noexcept { return hint_; }

private:
    std::string hint_;
};

/// Operands whose shapes or element types do not fit an operation.
class ShapeError : public Error {
public:
    using Error::Error;
};

/// A value or size that is missing, misshapen or out of range.
class ValueError : public Error {
public:
    using Error::Error;
};

/// A file that cannot be read or written, or whose content is damaged.
class FileError : public Error {
public:
    using Error::Error;
};

/// Input past one of the stated limits on size or nesting.
class LimitError : public Error {
public:
    using Error::Error;
};

/// A well-formed request that the library has no way to serve.
class UnsupportedError : public Error {
public:
    using Error::Error;
};

TEQ_END_EXPORTED_NAMESPACE
