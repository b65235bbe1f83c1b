// Address translation. A GPU reaches only what was mapped to it.
#include "gpu.h"

#include <inttypes.h>
#include <string.h>

#include "driver/events.h"
#include "driver/memory.h"
#include "driver/objects.h"
#include "driver/svm.h"
#include "report.h"

enum { REMEMBERED = 8 };
static struct {
    int gpu;
    Window window;
} recent[REMEMBERED];
static _Atomic bool faulted;

void forget_windows(void) { memset(recent, 0, sizeof recent); }

bool has_faulted(void) { return faulted; }

const Window *gpu_window(int gpu, uint64_t address) {
    for (int i = 0; i < REMEMBERED; i++)
        if (address - recent[i].window.start < recent[i].window.size && recent[i].gpu == gpu)
            return &recent[i].window;
    Window found;
    if (!find_buffer_window(gpu, address, &found) && !find_object_window(gpu, address, &found) &&
        !find_svm_window(gpu, address, &found))
        return NULL;
    static unsigned oldest;
    oldest = (oldest + 1) % REMEMBERED;
    recent[oldest].gpu = gpu;
    recent[oldest].window = found;
    return &recent[oldest].window;
}

static void *fault(int gpu, uint64_t address, bool is_read_only) {
    trace("GPU %d faulted at %#" PRIx64, gpu, address);
    if (!faulted) {
        faulted = true;
        report_memory_fault(gpu, address, is_read_only);
    }
    return NULL;
}

void *gpu_memory(int gpu, uint64_t address, uint64_t size, Access access) {
    uint8_t *first = NULL;
    uint64_t at = address;
    do {
        const Window *window = gpu_window(gpu, at);
        if (!window || (access == WRITE && !window->is_writable))
            return fault(gpu, at, window != NULL);
        uint8_t *host = window->host + (at - window->start);
        if (!first)
            first = host;
        else if (host != first + (at - address))
            refuse("one access that spans two allocations, at %#" PRIx64, at);
        at = window->start + window->size;
    } while (at - address < size);
    return first;
}
