#include "disassembler.h"

#include <dlfcn.h>
#include <stdio.h>

#include "report.h"
#include "settings.h"

// The part of amd_comgr.h that is needed. A status of 0 is success.
typedef struct {
    u64 handle;
} Disassembler;
typedef u64 ReadMemory(u64 from, char *to, u64 size, void *request);
typedef void PrintInstruction(const char *text, void *request);
typedef void PrintAddress(u64 address, void *request);
typedef int Create(const char *isa, ReadMemory *, PrintInstruction *, PrintAddress *,
                   Disassembler *);
typedef int Disassemble(Disassembler, u64 address, void *request, u64 *size);

typedef struct {
    u64 encoding;
    char *text;
    size_t capacity;
} Request;

static u64 read_memory(u64 from, char *to, u64 size, void *opaque) {
    const Request *request = opaque;
    if (from >= sizeof request->encoding)
        return 0;
    size = MIN(size, sizeof request->encoding - from);
    memcpy(to, (const char *)&request->encoding + from, size);
    return size;
}

static void print_instruction(const char *text, void *opaque) {
    const Request *request = opaque;
    text += strspn(text, " \t");
    snprintf(request->text, request->capacity, "%.*s", (int)strcspn(text, ";\n"), text);
}

static void print_address(u64 address, void *request) {
    (void)address;
    (void)request;
}

static void *comgr_function(const char *name) {
    void *library = dlopen(settings()->comgr, RTLD_LAZY);
    void *function = library ? dlsym(library, name) : NULL;
    if (!function)
        refuse("kernels without ROCm's comgr library: %s", dlerror());
    return function;
}

static Disassembler create_disassembler(void) {
    Create *create = comgr_function("amd_comgr_create_disassembly_info");
    char isa[64];
    snprintf(isa, sizeof isa, "amdgcn-amd-amdhsa--%s", settings()->architecture);
    Disassembler disassembler;
    if (create(isa, read_memory, print_instruction, print_address, &disassembler))
        refuse("kernels for %s, which %s does not know", settings()->architecture,
               settings()->comgr);
    return disassembler;
}

int disassemble(u64 encoding, char *text, size_t capacity) {
    static Disassembler disassembler;
    static Disassemble *disassemble_one;
    if (!disassemble_one) {
        disassembler = create_disassembler();
        disassemble_one = comgr_function("amd_comgr_disassemble_instruction");
    }
    Request request = {encoding, text, capacity};
    u64 size;
    return disassemble_one(disassembler, 0, &request, &size) ? 0 : size;
}
