// Machine code to text, by ROCm's own compiler library.
#pragma once

#include <stddef.h>

#include "numbers.h"

// Writes the instruction that these bytes start with, and gives its size. 0 if it is not valid.
int disassemble(u64 encoding, char *text, size_t capacity);
