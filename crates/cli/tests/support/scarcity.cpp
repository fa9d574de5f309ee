// Refuses blocks of $REFUSE_FROM bytes or more: those of GMP if $REFUSE is "gmp", and otherwise all others.
//
// GMP's blocks are known by a call from its library, somewhere up the stack.

#include <dlfcn.h>
#include <execinfo.h>

#include <cstdlib>
#include <cstring>

extern "C" {
void* __libc_malloc(size_t);
void* __libc_calloc(size_t, size_t);
void* __libc_realloc(void*, size_t);
}

static bool is_for_gmp() {
    void* callers[8];
    for (int depth = backtrace(callers, 8); depth--;) {
        Dl_info caller;
        if (dladdr(callers[depth], &caller) && std::strstr(caller.dli_fname, "libgmp")) return true;
    }
    return false;
}

static bool is_refused(size_t bytes) {
    const size_t least = std::atol(std::getenv("REFUSE_FROM"));
    return bytes >= least && is_for_gmp() == !std::strcmp(std::getenv("REFUSE"), "gmp");
}

void* malloc(size_t bytes) { return is_refused(bytes) ? nullptr : __libc_malloc(bytes); }
void* calloc(size_t count, size_t size) { return is_refused(count * size) ? nullptr : __libc_calloc(count, size); }
void* realloc(void* block, size_t bytes) { return is_refused(bytes) ? nullptr : __libc_realloc(block, bytes); }
