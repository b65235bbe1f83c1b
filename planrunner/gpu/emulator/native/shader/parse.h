// From the disassembler's text to an Instruction. Whatever is not understood is refused.
#pragma once

#include "instruction.h"

// Fills in an instruction that has its encoding and its text.
void parse_instruction(Instruction *instruction);

// Each of these gives false for a word that it does not understand, or that the operation lacks.
bool parse_operand(const char *word, Operand *operand); // The operand already has its type.
bool parse_modifier(const char *word, Instruction *instruction);
bool parse_dpp_modifier(const char *word, Dpp *dpp);

// What follows the prefix, or NULL if the word does not start with it.
static inline const char *after(const char *word, const char *prefix) {
    return strncmp(word, prefix, strlen(prefix)) ? NULL : word + strlen(prefix);
}
