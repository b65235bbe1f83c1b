// Modules, and the built-in kernels on the CPU. A code object is its source behind a header.
#include "standin.h"

typedef struct { const char* name; bool (*run)(Work*); const char* parameters; } Kernel;

typedef struct Module { struct Module* next; char* source; } Module;
typedef struct Function { struct Function* next; Module* module; const Kernel* kernel; } Function;

static Module* modules;  // An unloaded one stays, with no source.
static Function* functions;

// A kernel that strays breaks the context for good, as it does on a GPU.
static bool reaches(const Work* work, const void* floats) {
    bool inside = !work->count || is_mapped(floats, work->count * sizeof(float));
    if (!inside) sticky_status = ILLEGAL_ADDRESS;
    return inside;
}

static bool run_copy(Work* work) {
    if (reaches(work, work->src) && reaches(work, work->dst))
        memmove(work->dst, work->src, work->count * sizeof(float));
    return true;
}

static bool run_add(Work* work) {
    float *a = work->src, *b = work->other, *out = work->dst;
    if (reaches(work, a) && reaches(work, b) && reaches(work, out))
        for (uint64_t i = 0; i < work->count; i++) out[i] = a[i] + b[i];
    return true;
}

static bool run_fill(Work* work) {
    if (reaches(work, work->dst))
        for (uint64_t i = 0; i < work->count; i++) ((float*)work->dst)[i] = work->value;
    return true;
}

static bool run_hold(Work* work) {
    if (!work->since) work->since = nanoseconds();
    if (!reaches(&(Work){.count = 1}, work->src)) return true;
    return *(volatile unsigned*)work->src || (nanoseconds() - work->since) / 1000000 >= work->count;
}

// Each parameter is the first letter of the field of Work that takes it.
static const Kernel KERNELS[] = {
    {"copy", run_copy, "sdc"}, {"add", run_add, "sodc"}, {"fill", run_fill, "dvc"},
    {"hold", run_hold, "sc"}, {NULL},
};

static int unpack(Work* work, const char* parameters, void** params, void** extra) {
    REQUIRE(!params != !extra, INVALID_VALUE);
    REQUIRE(params || (extra[0] == (void*)1 && extra[2] == (void*)2 && extra[4] == (void*)3),
            INVALID_VALUE);
    size_t offset = 0;
    for (const char* p = parameters; *p; p++) {
        void* field = *p == 's' ? &work->src : *p == 'o' ? &work->other : *p == 'd' ? &work->dst
                    : *p == 'c' ? (void*)&work->count : &work->value;
        size_t size = *p == 'v' ? sizeof(float) : sizeof(uint64_t);
        offset += -offset % size;
        REQUIRE(params || offset + size <= *(size_t*)extra[3], INVALID_VALUE);
        memcpy(field, params ? *params++ : (char*)extra[1] + offset, size);
        offset += size;
    }
    return SUCCESS;
}

static int load(Module** module, const char* image) {
    REQUIRE(!strncmp(image, IMAGE_MAGIC, strlen(IMAGE_MAGIC)), INVALID_IMAGE);
    *module = modules = NEW(Module, modules, strdup(image));
    return SUCCESS;
}

static int find_module(Module* handle) {
    REQUIRE(handle, INVALID_HANDLE);
    EACH(module, modules) if (module == handle && module->source) return SUCCESS;
    return NOT_FOUND;
}

static int find_function(Function* handle) {
    EACH(function, functions) if (function == handle && function->module->source) return SUCCESS;
    return INVALID_HANDLE;
}

int hipModuleLoadData(Module** module, const char* image) {
    ENTER();
    return image ? load(module, image) : INVALID_VALUE;
}

int hipModuleLoad(Module** module, const char* path) {
    ENTER();
    FILE* file = fopen(path, "r");
    REQUIRE(file, FILE_NOT_FOUND);
    char* image = NULL;
    int status = getdelim(&image, &(size_t){0}, 0, file) < 0 ? INVALID_IMAGE : load(module, image);
    free(image);
    fclose(file);
    return status;
}

int hipModuleUnload(Module* module) {
    ENTER();
    TRY(find_module(module));
    free(module->source);
    module->source = NULL;
    return SUCCESS;
}

int hipModuleGetFunction(Function** function, Module* module, const char* name) {
    ENTER();
    TRY(find_module(module));
    char definition[256];
    snprintf(definition, sizeof definition, "__global__ void %s(", name);
    REQUIRE(strstr(module->source, definition), NOT_FOUND);
    const Kernel* kernel = KERNELS;
    while (kernel->name && strcmp(kernel->name, name)) kernel++;
    *function = functions = NEW(Function, functions, module, kernel);
    return SUCCESS;
}

int hipModuleLaunchKernel(Function* function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                          unsigned block_x, unsigned block_y, unsigned block_z,
                          unsigned shared_bytes, Stream* stream, void** params, void** extra) {
    ENTER();
    TRY(find_function(function));
    TRY(find_stream(&stream));
    uint64_t threads = (uint64_t)block_x * block_y * block_z;
    REQUIRE(grid_x && grid_y && grid_z && threads && threads <= 1024, INVALID_VALUE);
    REQUIRE(shared_bytes <= 65536, INVALID_VALUE);
    REQUIRE(function->kernel->run, NOT_SUPPORTED);
    Work work = {.run = function->kernel->run};
    TRY(unpack(&work, function->kernel->parameters, params, extra));
    enqueue(stream, work);
    return SUCCESS;
}
