#include "driver/svm.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "driver/device.h"
#include "driver/memory.h"
#include "report.h"
#include "settings.h"

enum { COARSEST_GRANULARITY = 0x3f };

typedef struct {
    uint32_t preferred, prefetched, flags, granularity;
    uint32_t access, in_place; // A bit for each GPU.
} Attributes;

typedef struct Range {
    uint64_t start, end;
    Attributes attributes;
    uint32_t mapped_to; // Linux leaves a range mapped to a GPU that loses its access.
    struct Range *next;
} Range;

static const Attributes DEFAULTS = {.preferred = KFD_SVM_NOWHERE,
                                    .prefetched = KFD_SVM_NOWHERE,
                                    .flags = KFD_SVM_HOST_ACCESS | KFD_SVM_COHERENT,
                                    .granularity = 9};

static Range *ranges; // In order of address. None overlaps another.

static void insert(Range **link, Range range) {
    range.next = *link;
    *link = allocate(sizeof range);
    **link = range;
}

// Splits any range that straddles this address. Gives the link to the first at or above it.
static Range **split_at(uint64_t address) {
    Range **link = &ranges;
    for (; *link && (*link)->start < address; link = &(*link)->next) {
        Range upper = **link;
        if (upper.end > address) {
            (*link)->end = upper.start = address;
            insert(&(*link)->next, upper);
        }
    }
    return link;
}

static const Range *first_ending_after(uint64_t address) {
    const Range *range = ranges;
    while (range && range->end <= address)
        range = range->next;
    return range;
}

void svm_forget(uint64_t address, uint64_t size) {
    split_at(address + size);
    for (Range **link = split_at(address); *link && (*link)->start < address + size;) {
        Range *range = *link;
        *link = range->next;
        free(range);
        forget_windows();
    }
}

static bool can_set(KfdSvmAttribute attribute) {
    bool is_a_gpu = gpu_with_id(attribute.value) >= 0;
    switch (attribute.type) {
    case KFD_SVM_PREFERRED:
        return is_a_gpu || attribute.value == KFD_SVM_HOST || attribute.value == KFD_SVM_NOWHERE;
    case KFD_SVM_PREFETCH:
        return is_a_gpu || attribute.value == KFD_SVM_HOST;
    case KFD_SVM_ACCESS ... KFD_SVM_NO_ACCESS:
        return is_a_gpu;
    default:
        return attribute.type <= KFD_SVM_GRANULARITY;
    }
}

static void set(Attributes *all, KfdSvmAttribute attribute) {
    uint32_t value = attribute.value;
    switch (attribute.type) {
    case KFD_SVM_PREFERRED:
        all->preferred = value;
        break;
    case KFD_SVM_PREFETCH:
        all->prefetched = value;
        break;
    case KFD_SVM_ACCESS ... KFD_SVM_NO_ACCESS: {
        uint32_t gpu = 1u << gpu_with_id(value);
        all->access = (all->access & ~gpu) | (attribute.type == KFD_SVM_ACCESS ? gpu : 0);
        all->in_place = (all->in_place & ~gpu) | (attribute.type == KFD_SVM_IN_PLACE ? gpu : 0);
        break;
    }
    case KFD_SVM_SET_FLAGS:
        all->flags |= value;
        break;
    case KFD_SVM_CLEAR_FLAGS:
        all->flags &= ~value;
        break;
    case KFD_SVM_GRANULARITY:
        all->granularity = value < COARSEST_GRANULARITY ? value : COARSEST_GRANULARITY;
    }
}

static int set_attributes(KfdSvm *request) {
    uint64_t at = request->address, end = at + request->size;
    split_at(end);
    for (Range **link = split_at(at); at < end; at = (*link)->end, link = &(*link)->next) {
        uint64_t gap_end = *link && (*link)->start < end ? (*link)->start : end;
        if (at < gap_end)
            insert(link, (Range){.start = at, .end = gap_end, .attributes = DEFAULTS});
        Attributes *attributes = &(*link)->attributes;
        for (uint32_t i = 0; i < request->count; i++)
            set(attributes, request->attributes[i]);
        (*link)->mapped_to |= attributes->access | attributes->in_place;
    }
    forget_windows();
    return 0;
}

// Faults the pages in if a GPU is to have them. This is slow, so the device is not locked.
static int prepare_to_set(const KfdSvm *request) {
    Attributes wanted = DEFAULTS;
    for (uint32_t i = 0; i < request->count; i++) {
        if (!can_set(request->attributes[i]))
            return EINVAL;
        set(&wanted, request->attributes[i]);
    }
    return wanted.access | wanted.in_place ? pin_pages(request->address, request->size) : 0;
}

// What the ranges in a stretch have in common. As in Linux, the gaps between them do not count.
static Attributes common_attributes(uint64_t start, uint64_t end, uint32_t *flags_of_any) {
    const Range *range = first_ending_after(start);
    Attributes common = range && range->start < end ? range->attributes : DEFAULTS;
    for (*flags_of_any = common.flags; range && range->start < end; range = range->next) {
        const Attributes *own = &range->attributes;
        if (own->preferred != common.preferred)
            common.preferred = KFD_SVM_NOWHERE;
        if (own->prefetched != common.prefetched)
            common.prefetched = KFD_SVM_NOWHERE;
        if (own->granularity < common.granularity)
            common.granularity = own->granularity;
        common.access &= own->access;
        common.in_place &= own->in_place;
        common.flags &= own->flags;
        *flags_of_any |= own->flags;
    }
    return common;
}

static int get_attributes(KfdSvm *request) {
    uint32_t flags_of_any;
    Attributes common =
        common_attributes(request->address, request->address + request->size, &flags_of_any);
    const uint32_t values[] = {[KFD_SVM_PREFERRED] = common.preferred,
                               [KFD_SVM_PREFETCH] = common.prefetched,
                               [KFD_SVM_SET_FLAGS] = common.flags,
                               [KFD_SVM_CLEAR_FLAGS] = ~flags_of_any,
                               [KFD_SVM_GRANULARITY] = common.granularity};
    for (uint32_t i = 0; i < request->count; i++) {
        KfdSvmAttribute *asked = &request->attributes[i];
        if (asked->type == KFD_SVM_IN_PLACE || asked->type == KFD_SVM_NO_ACCESS ||
            asked->type > KFD_SVM_GRANULARITY)
            return EINVAL;
        if (asked->type != KFD_SVM_ACCESS) {
            asked->value = values[asked->type];
            continue;
        }
        int gpu = gpu_with_id(asked->value); // The answer about a GPU goes in the type.
        if (gpu < 0)
            return EINVAL;
        if (!(common.access >> gpu & 1))
            asked->type = common.in_place >> gpu & 1 ? KFD_SVM_IN_PLACE : KFD_SVM_NO_ACCESS;
    }
    return 0;
}

int svm_request(KfdSvm *request) {
    uint64_t address = request->address, size = request->size;
    if (request->operation > KFD_SVM_GET || !address || !size || (address | size) % PAGE_BYTES)
        return EINVAL;
    bool has_a_hole = msync((void *)address, size, MS_ASYNC);
    bool is_setting = request->operation == KFD_SVM_SET;
    int error = has_a_hole ? EFAULT : is_setting ? prepare_to_set(request) : 0;
    device_lock();
    if (is_in_a_buffer(address))
        error = EADDRINUSE;
    if (!error)
        error = is_setting ? set_attributes(request) : get_attributes(request);
    device_unlock();
    return error;
}

bool find_svm_window(int gpu, uint64_t address, Window *found) {
    const Range *range = first_ending_after(address);
    if (!range || range->start > address || !(range->mapped_to >> gpu & 1))
        return false;
    *found = (Window){range->start, range->end - range->start, (uint8_t *)range->start,
                      !(range->attributes.flags & KFD_SVM_READ_ONLY)};
    return true;
}
