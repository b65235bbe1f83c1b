#include "report.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "gpu.h"

// refusal.py knows this status and the start of the line.
enum { REFUSED = 77, LONGEST_LINE = 512 };

static void print_line(const char *start, const char *format, va_list arguments) {
    char text[LONGEST_LINE];
    vsnprintf(text, sizeof text, format, arguments);
    dprintf(STDERR_FILENO, "%s%s\n", start, text);
}

void refuse(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_line("planrunner: the emulator cannot run ", format, arguments);
    va_end(arguments);
    if (has_faulted()) // The case has already gone wrong, and must not be skipped.
        abort();
    _exit(REFUSED);
}

static int is_tracing;

__attribute__((constructor)) static void read_trace_setting(void) {
    is_tracing = getenv("PLANRUNNER_EMULATOR_TRACE") != NULL;
}

void trace(const char *format, ...) {
    if (!is_tracing)
        return;
    va_list arguments;
    va_start(arguments, format);
    print_line("emulator: ", format, arguments);
    va_end(arguments);
}

void *allocate(size_t size) {
    void *memory = calloc(1, size);
    if (!memory)
        refuse("this work, which needs more memory than the host has");
    return memory;
}
