#include "driver/svm.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "driver/device.h"
#include "driver/memory.h"
#include "report.h"
#include "settings.h"

typedef struct Range {
    uint64_t start, end;
    uint32_t gpus; // A bit for each that has access.
    struct Range *older;
} Range;

// No call ends a range. The real driver drops one when it is unmapped, which we do not see.
static Range *newest;

static void add_range(Range range) {
    for (Range **link = &newest; *link;) {
        Range *old = *link;
        if (old->start >= range.start && old->end <= range.end && !(old->gpus & ~range.gpus)) {
            *link = old->older;
            free(old);
        } else {
            link = &old->older;
        }
    }
    range.older = newest;
    newest = allocate(sizeof range);
    *newest = range;
}

void svm_forget(uint64_t address, uint64_t size) {
    uint64_t end = address + size;
    for (Range **link = &newest; *link;) {
        Range *range = *link;
        if (range->start < address && range->end > end) {
            Range *upper = allocate(sizeof *upper);
            *upper = (Range){end, range->end, range->gpus, range->older};
            range->end = address;
            range->older = upper;
        } else if (range->start < address && range->end > address) {
            range->end = address;
        } else if (range->start >= address && range->start < end) {
            range->start = end;
        }
        if (range->start >= range->end) {
            *link = range->older;
            free(range);
        } else {
            link = &range->older;
        }
    }
}

static int set_attributes(const KfdSvm *request) {
    Range range = {.start = request->address, .end = request->address + request->size};
    for (uint32_t i = 0; i < request->count; i++) {
        uint32_t type = request->attributes[i].type;
        if (type != KFD_SVM_ACCESS && type != KFD_SVM_ACCESS_IN_PLACE)
            continue;
        int gpu = gpu_with_id(request->attributes[i].value);
        if (gpu < 0)
            return EINVAL;
        range.gpus |= 1u << gpu;
    }
    int error = range.gpus ? pin_pages(request->address, request->size) : 0;
    device_lock();
    if (is_in_a_buffer(range.start))
        error = EADDRINUSE;
    if (!error && range.gpus)
        add_range(range);
    device_unlock();
    return error;
}

int svm_request(KfdSvm *request) {
    // The runtime also asks while it reports a fault, and that must not turn into a skip.
    if (request->operation == KFD_SVM_GET && !has_faulted())
        refuse("a query of a memory range's attributes");
    if (request->operation != KFD_SVM_SET || !request->size)
        return EINVAL;
    bool has_a_hole = msync((void *)request->address, request->size, MS_ASYNC);
    return has_a_hole ? EFAULT : set_attributes(request);
}

bool find_svm_window(int gpu, uint64_t address, Window *found) {
    for (const Range *range = newest; range; range = range->older) {
        if (range->start <= address && address < range->end && range->gpus >> gpu & 1) {
            *found =
                (Window){range->start, range->end - range->start, (uint8_t *)range->start, true};
            return true;
        }
    }
    return false;
}
