// Preloaded into a run, this fails the opening of some files, as a bad or full disk would.
//
//     REFUSAL="E N TEXT"   the first N times that a path with TEXT in it is opened, errno is E

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sys/syscall.h>
#include <unistd.h>

constexpr int current_folder = -100;

extern "C" int open64(const char* path, int flags, int mode) {
    static std::atomic<int> count;
    int error, times;
    char text[64];
    std::sscanf(std::getenv("REFUSAL"), "%d %d %63s", &error, &times, text);
    if (std::strstr(path, text) && count++ < times) return errno = error, -1;
    return syscall(SYS_openat, current_folder, path, flags, mode);
}
