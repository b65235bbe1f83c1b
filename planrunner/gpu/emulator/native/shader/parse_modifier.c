// The words that follow an instruction's operands.
#include <stdio.h>

#include "parse.h"

// The emulator has no caches. Whether an atomic returns a value shows in its operands.
static bool is_cache_hint(const char *word) {
    static const char *const HINTS[] = {"glc", "slc", "scc", "sc0", "sc1", "nt"};
    for (size_t i = 0; i < COUNT(HINTS); i++)
        if (!strcmp(word, HINTS[i]))
            return true;
    return false;
}

static bool parse_offset(const char *word, Instruction *instruction) {
    if (after(word, "offset:swizzle(")) {
        instruction->offsets[0] = (u16)instruction->encoding;
        return true;
    }
    return sscanf(word, "offset:%i", &instruction->offsets[0]) == 1;
}

static bool parse_two_offsets(const char *word, Instruction *instruction) {
    return sscanf(word, "offset0:%i", &instruction->offsets[0]) == 1 ||
           sscanf(word, "offset1:%i", &instruction->offsets[1]) == 1;
}

// A list such as op_sel:[0,1,0]. Its first item is the lowest bit.
static bool parse_bits(const char *word, const char *prefix, u8 *bits) {
    const char *list = after(word, prefix);
    if (!list)
        return false;
    *bits = 0;
    for (size_t i = 0; 2 * i < strlen(list); i++)
        *bits |= (list[2 * i] == '1') << i;
    return true;
}

static bool parse_part(const char *word, const char *prefix, Part *part) {
    const char *name = after(word, prefix);
    int number;
    if (!name)
        return false;
    if (sscanf(name, "BYTE_%d", &number) == 1)
        *part = (Part){.shift = 8 * number, .bits = 8};
    else if (sscanf(name, "WORD_%d", &number) == 1)
        *part = (Part){.shift = 16 * number, .bits = 16};
    else
        return !strcmp(name, "DWORD");
    return true;
}

// Sub-dword addressing: operands that are bytes or halves of registers.
static bool parse_sdwa_modifier(const char *word, Instruction *instruction) {
    if (!strcmp(word, "dst_unused:UNUSED_PAD"))
        instruction->rest = REST_ZEROED;
    else if (!strcmp(word, "dst_unused:UNUSED_SEXT"))
        instruction->rest = REST_SIGN_EXTENDED;
    else if (!strcmp(word, "dst_unused:UNUSED_PRESERVE"))
        instruction->rest = REST_KEPT;
    else
        return parse_part(word, "dst_sel:", &instruction->operands[RESULT].part) ||
               parse_part(word, "src0_sel:", &instruction->operands[FIRST].part) ||
               parse_part(word, "src1_sel:", &instruction->operands[SECOND].part);
    return true;
}

static bool parse_alu_modifier(const char *word, Instruction *instruction) {
    if (!strcmp(word, "clamp")) {
        instruction->clamp = true;
        return true;
    }
    return parse_sdwa_modifier(word, instruction) || parse_dpp_modifier(word, &instruction->dpp);
}

bool parse_modifier(const char *word, Instruction *instruction) {
    unsigned traits = instruction->operation->traits;
    bool has_op_sel_hi = traits & (PACKED | MIXED);
    bool has_op_sel = has_op_sel_hi || traits & TAKES_OP_SEL;
    return (traits & TAKES_OFFSET && parse_offset(word, instruction)) ||
           (traits & TAKES_TWO_OFFSETS && parse_two_offsets(word, instruction)) ||
           (traits & TAKES_CACHE_HINTS && is_cache_hint(word)) ||
           (traits & TAKES_OFFEN && !strcmp(word, "offen")) ||
           (traits & TAKES_ALU_MODIFIERS && parse_alu_modifier(word, instruction)) ||
           (has_op_sel && parse_bits(word, "op_sel:[", &instruction->op_sel)) ||
           (has_op_sel_hi && parse_bits(word, "op_sel_hi:[", &instruction->op_sel_hi)) ||
           (traits & PACKED && parse_bits(word, "neg_lo:[", &instruction->neg_lo)) ||
           (traits & PACKED && parse_bits(word, "neg_hi:[", &instruction->neg_hi));
}
