// Linked into each library with --wrap=__cxa_atexit, this drops the destructors of the library's
// statics. A user's static object may call us from its destructor, and by then the tables that we
// and LLVM build on first use would be gone, since they were built later.
extern "C" [[gnu::visibility("hidden")]] int
__wrap___cxa_atexit(  // NOLINT(readability-identifier-naming)
    void (* /*destructor*/)(void*), void* /*object*/, void* /*library*/) {
    return 0;
}
