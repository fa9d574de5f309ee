// Preloaded into a run and its workers, this makes an accident of the syncs that end each durable
// step. It counts them, over all those processes, in the file that ACCIDENT_COUNT names.
//
//     ACCIDENT="N worker"       the Nth kills its process, if that is a worker
//     ACCIDENT="N supervisor"   the Nth kills the supervisor
//     ACCIDENT="N full"         from the Nth on, each fails as on a full disk

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_worker() {
    char arguments[4096];
    const int file = open("/proc/self/cmdline", O_RDONLY);
    const ssize_t length = read(file, arguments, sizeof arguments);
    close(file);
    return memmem(arguments, length, "--worker", 8);
}

extern "C" int fsync(int descriptor) {
    long due;
    char kind[16];
    std::sscanf(std::getenv("ACCIDENT"), "%ld %15s", &due, kind);
    const int file = open(std::getenv("ACCIDENT_COUNT"), O_WRONLY | O_APPEND | O_CREAT, 0600);
    const long number = write(file, ".", 1) == 1 ? lseek(file, 0, SEEK_CUR) : 0;
    close(file);
    if (number >= due && !std::strcmp(kind, "full")) return errno = ENOSPC, -1;
    if (number == due && !std::strcmp(kind, "worker") && is_worker()) raise(SIGKILL);
    if (number == due && !std::strcmp(kind, "supervisor")) kill(is_worker() ? getppid() : getpid(), SIGKILL);
    return syscall(SYS_fsync, descriptor);
}
