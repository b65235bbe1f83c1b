// The memory behind a buffer: a stretch of the device file, which other processes can share.
// All of these need the device locked.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct Pages {
    uint64_t size;
    uint32_t gpu_id, flags; // As they were allocated.
    uint32_t note;          // What an exporter tells importers.
    uint8_t *view;
    uint64_t mmap_offset; // In our device file. For another process's pages, mmap is redirected.

    int file, users;
    uint64_t file_offset;
    bool is_imported, is_shared;
    struct Pages *next_shared;
} Pages;

// Names shared pages to any process, in the 16 bytes of the driver's IPC handle.
typedef struct {
    int32_t process, file;
    uint64_t file_offset;
} PagesName;

// Each of these gives pages with one more user. Those that import give NULL for a bad name.
Pages *pages_allocate(uint64_t size, uint32_t gpu_id, uint32_t flags);
Pages *pages_import(PagesName name);
Pages *pages_import_dmabuf(int dmabuf);
void pages_release(Pages *pages);

// The name is good while the pages have a user here.
PagesName pages_export(Pages *pages, uint32_t note);
// A descriptor that keeps the pages alive, or -1.
int pages_export_dmabuf(Pages *pages);

// Changes a mapping of the device file to one of the file that really has those pages.
void pages_redirect(int *file, int64_t *offset);

uint64_t vram_used(int gpu);
