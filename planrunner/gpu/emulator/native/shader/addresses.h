// Where each lane's access to memory lands.
#pragma once

#include "instruction.h"

// The operands of a memory instruction. A buffer store writes its data first, where a result goes.
#define ADDRESS FIRST
#define DATA SECOND
#define BASE THIRD
#define SECOND_DATA THIRD // In LDS, which has no base.
#define BUFFER_OFFSET FOURTH

// For an operation's list of types. The text says how many registers each operand has.
#define HAS(slot) [slot] = TYPE_u32

// Finds the bytes of each active lane, at this offset from its address. Gives false after a fault.
// Past the end of the LDS the place is NULL: hardware reads zeros there, and drops writes.
bool locate(Wave *wave, const Instruction *instruction, i32 offset, Access access,
            u8 *places[LANES]);
