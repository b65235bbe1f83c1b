#include "driver/device.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report.h"

#define FILE_BYTES (UINT64_C(1) << 62)

static int file = -1;
static struct stat identity;
static pid_t owner;
static _Atomic uint64_t next_offset = 1 << 20; // The doorbells lie below.

static void create_file(void) {
    file = memfd_create("emulated-gpu", MFD_CLOEXEC);
    if (file < 0 || ftruncate(file, FILE_BYTES) || fstat(file, &identity))
        refuse("without a large sparse memfd (%s)", strerror(errno));
    owner = getpid();
}

int device_open(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_file);
    return fcntl(file, F_DUPFD_CLOEXEC, 0);
}

bool is_device(int descriptor) {
    struct stat status;
    return file >= 0 && !fstat(descriptor, &status) && status.st_dev == identity.st_dev &&
           status.st_ino == identity.st_ino;
}

bool is_device_owner(void) { return getpid() == owner; }

uint8_t *device_take_pages(uint64_t size, uint64_t *offset) {
    *offset = atomic_fetch_add(&next_offset, size);
    void *view = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, *offset);
    if (view == MAP_FAILED)
        refuse("an allocation that the host will not map (%s)", strerror(errno));
    return view;
}

void device_drop_pages(uint8_t *view, uint64_t size, uint64_t offset) {
    munmap(view, size);
    if (fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, size))
        trace("freed pages stay resident: %s", strerror(errno));
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int waiters;

void device_lock(void) {
    waiters++;
    pthread_mutex_lock(&lock);
    waiters--;
}

void device_unlock(void) {
    pthread_mutex_unlock(&lock);
    if (waiters) // Or a busy GPU would take the lock straight back, for ever.
        sched_yield();
}
