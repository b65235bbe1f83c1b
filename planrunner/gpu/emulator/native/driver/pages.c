// Whoever has shared pages holds a read lock on them, through an open file description of their
// own. Linux drops the lock with the description, even after a crash, so the locks count the users
// in all processes. A dmabuf is such a description, whose position says where the pages are.
#include "driver/pages.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "driver/device.h"
#include "driver/kfd.h"
#include "report.h"
#include "settings.h"

// Stands in the page before shared pages, and is erased with them.
typedef struct {
    uint64_t file_offset, size;
    uint32_t gpu_id, flags, note;
} Label;

static Pages *shared;
static uint64_t vram[MAX_GPUS];

uint64_t vram_used(int gpu) { return vram[gpu]; }

static void count_vram(const Pages *pages, int64_t sign) {
    if (pages->flags & KFD_MEMORY_VRAM && !pages->is_imported)
        vram[gpu_with_id(pages->gpu_id)] += sign * pages->size;
}

static Pages *new_pages(int file, Label label, uint64_t mmap_offset) {
    void *view =
        mmap(NULL, label.size, PROT_READ | PROT_WRITE, MAP_SHARED, file, label.file_offset);
    if (view == MAP_FAILED)
        refuse("an allocation that the host will not map (%s)", strerror(errno));
    Pages *pages = allocate(sizeof *pages);
    *pages = (Pages){.size = label.size,
                     .gpu_id = label.gpu_id,
                     .flags = label.flags,
                     .note = label.note,
                     .view = view,
                     .mmap_offset = mmap_offset,
                     .file = file,
                     .users = 1,
                     .file_offset = label.file_offset,
                     .is_imported = file != device_file()};
    count_vram(pages, 1);
    return pages;
}

Pages *pages_allocate(uint64_t size, uint32_t gpu_id, uint32_t flags) {
    uint64_t offset = device_take_offsets(PAGE_BYTES + size) + PAGE_BYTES;
    return new_pages(device_file(), (Label){offset, size, gpu_id, flags, 0}, offset);
}

static struct flock lock_on(uint64_t offset, short type) {
    return (struct flock){.l_type = type, .l_whence = SEEK_SET, .l_start = offset, .l_len = 1};
}

static void set_lock(int file, uint64_t offset, short type) {
    struct flock lock = lock_on(offset, type);
    if (fcntl(file, F_OFD_SETLK, &lock))
        refuse("shared memory without locks on its file (%s)", strerror(errno));
}

static Pages *add_to_shared(Pages *pages) {
    pages->is_shared = true;
    pages->next_shared = shared;
    return shared = pages;
}

// True if nobody else has the pages.
static bool stop_sharing(Pages *pages) {
    Pages **link = &shared;
    while (*link != pages)
        link = &(*link)->next_shared;
    *link = pages->next_shared;
    set_lock(pages->file, pages->file_offset, F_UNLCK);
    struct flock other = lock_on(pages->file_offset, F_WRLCK);
    return !fcntl(pages->file, F_OFD_GETLK, &other) && other.l_type == F_UNLCK;
}

void pages_release(Pages *pages) {
    if (--pages->users)
        return;
    munmap(pages->view, pages->size);
    if ((!pages->is_shared || stop_sharing(pages)) &&
        fallocate(pages->file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                  pages->file_offset - PAGE_BYTES, PAGE_BYTES + pages->size))
        trace("freed pages stay resident: %s", strerror(errno));
    if (pages->is_imported)
        close(pages->file);
    count_vram(pages, -1);
    free(pages);
}

PagesName pages_export(Pages *pages, uint32_t note) {
    pages->note = note;
    Label label = {pages->file_offset, pages->size, pages->gpu_id, pages->flags, note};
    if (pwrite(pages->file, &label, sizeof label, label.file_offset - PAGE_BYTES) < 0)
        refuse("shared memory, since the host has none left (%s)", strerror(errno));
    if (!pages->is_shared) {
        set_lock(pages->file, pages->file_offset, F_RDLCK);
        add_to_shared(pages);
    }
    return (PagesName){getpid(), pages->file, pages->file_offset};
}

// A new description that holds the pages, or -1.
static int hold(PagesName name) {
    bool is_plausible = name.file_offset >= PAGE_BYTES && name.file_offset < DEVICE_FILE_BYTES;
    int file = is_plausible ? device_reopen(name.process, name.file) : -1;
    if (file >= 0) {
        set_lock(file, name.file_offset, F_RDLCK);
        lseek(file, name.file_offset, SEEK_SET);
    }
    return file;
}

int pages_export_dmabuf(Pages *pages) { return hold(pages_export(pages, pages->note)); }

Pages *pages_import(PagesName name) {
    int file = hold(name);
    if (file < 0)
        return NULL;
    for (Pages *pages = shared; pages; pages = pages->next_shared) {
        if (pages->file_offset == name.file_offset && is_same_file(pages->file, file)) {
            close(file);
            pages->users++;
            return pages;
        }
    }
    Label label = {0};
    if (pread(file, &label, sizeof label, name.file_offset - PAGE_BYTES) > 0 &&
        label.file_offset == name.file_offset)
        return add_to_shared(new_pages(file, label, device_take_offsets(label.size)));
    close(file);
    return NULL;
}

Pages *pages_import_dmabuf(int dmabuf) {
    return pages_import((PagesName){getpid(), dmabuf, lseek(dmabuf, 0, SEEK_CUR)});
}

void pages_redirect(int *file, int64_t *offset) {
    for (const Pages *pages = shared; pages; pages = pages->next_shared) {
        if (pages->is_imported && *offset - pages->mmap_offset < pages->size) {
            *file = pages->file;
            *offset += pages->file_offset - pages->mmap_offset;
            return;
        }
    }
}
