#pragma once

#include <memory>

#include "eteq/compiler/frame.hpp"
#include "eteq/compiler/loop_ir.hpp"

namespace teq::compiler {

/// The processor that this process runs on.
Target host_target();

/// A program as machine code for the host.
class NativeCode {
public:
    explicit NativeCode(const Program& program);
    NativeCode(const NativeCode&) = delete;
    NativeCode& operator=(const NativeCode&) = delete;
    ~NativeCode();

    /// The routines to run, in order.
    [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

private:
    struct Engine;

    std::unique_ptr<Engine> engine_;
    std::vector<Entry> entries_;
};

}  // namespace teq::compiler
