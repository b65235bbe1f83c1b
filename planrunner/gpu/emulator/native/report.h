// What the emulator tells the user.
#pragma once

#include <stddef.h>

#define PRINTF_LIKE __attribute__((format(printf, 1, 2)))

// Ends the process, so that its case is skipped. The text completes "the emulator cannot run ".
_Noreturn void refuse(const char *format, ...) PRINTF_LIKE;

// Prints a line if PLANRUNNER_EMULATOR_TRACE is set.
void trace(const char *format, ...) PRINTF_LIKE;

// Zeroed memory. Refuses to go on if there is none.
void *allocate(size_t size);
