#pragma once

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <teq/teq.hpp>

#include "tests/support/scratch.hpp"
#include "tests/support/skip.hpp"

/// The manual's examples write files under plain names.
class InScratchFolder : public teq::test::ScratchFolder {
public:
    InScratchFolder() { current_path(path()); }
    ~InScratchFolder() { current_path(before_); }

private:
    std::filesystem::path before_ = std::filesystem::current_path();
};
