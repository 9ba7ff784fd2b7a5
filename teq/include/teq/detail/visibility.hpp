#pragma once

// The shared libraries export only what these macros mark.

/// These open and close namespace teq, and mark all that is declared between them.
#define TEQ_BEGIN_EXPORTED_NAMESPACE _Pragma("GCC visibility push(default)") namespace teq {
#define TEQ_END_EXPORTED_NAMESPACE \
    }                              \
    _Pragma("GCC visibility pop")
/// Marks one class or function. GCC needs it on any function that is declared only as a friend.
#define TEQ_EXPORT __attribute__((visibility("default")))
/// Leaves out a class that is only declared there, such as the state behind a pointer.
#define TEQ_HIDDEN __attribute__((visibility("hidden")))
