// Registers that are chosen at run time, for small arrays that the compiler keeps in them.
#pragma once

#include "instruction.h"

// Runs an instruction of a wave that is indexing.
Progress run_indexed(Wave *wave, const Instruction *instruction);
