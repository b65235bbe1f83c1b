#include "driver/device.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report.h"

#define FILE_NAME "emulated-gpu"

static int file = -1;
static pid_t owner;
static _Atomic uint64_t next_offset = 1 << 20; // The doorbells lie below.

static void create_file(void) {
    file = memfd_create(FILE_NAME, MFD_CLOEXEC);
    if (file < 0 || ftruncate(file, DEVICE_FILE_BYTES))
        refuse("without a large sparse memfd (%s)", strerror(errno));
    owner = getpid();
}

int device_reopen(int process, int descriptor) {
    static const char wanted[] = "/memfd:" FILE_NAME " (deleted)";
    char path[64], target[sizeof wanted + 1] = "";
    snprintf(path, sizeof path, "/proc/%d/fd/%d", process, descriptor);
    if (readlink(path, target, sizeof wanted) < 0 && process == getpid() &&
        fcntl(descriptor, F_GETFD) >= 0)
        refuse("without /proc (%s)", strerror(errno));
    return strcmp(target, wanted) ? -1 : open(path, O_RDWR | O_CLOEXEC);
}

// Nothing reads or writes through these, so the position is free to say which GPU it is.
int device_open(int gpu) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_file);
    int descriptor = device_reopen(getpid(), file);
    if (descriptor >= 0)
        lseek(descriptor, gpu - NO_GPU, SEEK_SET);
    return descriptor;
}

int device_gpu(int descriptor) { return lseek(descriptor, 0, SEEK_CUR) + NO_GPU; }

int device_file(void) { return file; }

bool is_same_file(int descriptor, int other) {
    struct stat a, b;
    return !fstat(descriptor, &a) && !fstat(other, &b) && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

bool is_device(int descriptor) { return file >= 0 && is_same_file(descriptor, file); }

bool is_device_owner(void) { return owner && getpid() == owner; }

uint64_t device_take_offsets(uint64_t size) { return atomic_fetch_add(&next_offset, size); }

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int waiters;
static _Thread_local bool is_held;

bool holds_device_lock(void) { return is_held; }

void device_lock(void) {
    waiters++;
    pthread_mutex_lock(&lock);
    waiters--;
    is_held = true;
}

void device_unlock(void) {
    is_held = false;
    pthread_mutex_unlock(&lock);
    if (waiters) // Or a busy GPU would take the lock straight back, for ever.
        sched_yield();
}
