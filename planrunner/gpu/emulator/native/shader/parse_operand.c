// Registers and constants, with the neg, abs or sext that is written around them.
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "parse.h"

static bool parse_register(const char *word, Operand *operand) {
    static const struct {
        const char *name;
        int index, words;
    } NAMED[] = {
        {"vcc", VCC, 2},
        {"vcc_lo", VCC, 1},
        {"vcc_hi", VCC + 1, 1},
        {"exec", EXEC, 2},
        {"exec_lo", EXEC, 1},
        {"exec_hi", EXEC + 1, 1},
        {"m0", M0, 1},
        {"flat_scratch", FLAT_SCRATCH, 2},
        {"flat_scratch_lo", FLAT_SCRATCH, 1},
        {"flat_scratch_hi", FLAT_SCRATCH + 1, 1},
    };
    for (size_t i = 0; i < COUNT(NAMED); i++) {
        if (!strcmp(word, NAMED[i].name)) {
            operand->kind = SGPR;
            operand->index = NAMED[i].index;
            operand->words = NAMED[i].words;
            return true;
        }
    }

    int first, last;
    if (!*word || !strchr("sva", *word))
        return false;
    if (sscanf(word + 1, "%d", &first) == 1)
        last = first;
    else if (sscanf(word + 1, "[%d:%d]", &first, &last) != 2)
        return false;
    operand->kind = *word == 's' ? SGPR : VGPR;
    operand->index = first + (*word == 'a' ? FIRST_AGPR : 0);
    operand->words = last - first + 1;
    return true;
}

// The hardware has nine of these. A 16-bit integer operand gets the bits of the 32-bit float.
static bool parse_inline_float(const char *word, Type type, u64 *bits) {
    static const struct {
        const char *text;
        f64 value;
    } INLINE[] = {
        {"0.5", 0.5},
        {"1.0", 1},
        {"2.0", 2},
        {"4.0", 4},
        {"-0.5", -0.5},
        {"-1.0", -1},
        {"-2.0", -2},
        {"-4.0", -4},
        {"0.15915494", 0x1.45f306dc9c882p-3}, // 1 / 2 pi, printed with more digits for a double.
    };
    for (size_t i = 0; i < COUNT(INLINE); i++) {
        if (after(word, INLINE[i].text)) {
            f64 value = INLINE[i].value;
            if (type == TYPE_f16 || type == TYPE_b16 || type == TYPE_f16x2)
                *bits = bits_of_f16(value);
            else
                *bits = type_bits(type) == 64 ? bits_of_f64(value) : bits_of_f32(value);
            return true;
        }
    }
    return false;
}

// Small integers are inline, and printed in decimal. A literal has 32 bits, and is printed in hex.
static bool parse_integer(const char *word, Type type, u64 *bits) {
    char *end;
    *bits = strtoull(word, &end, 0);
    bool is_literal = after(word, "0x") && *bits <= UINT32_MAX;
    if (is_literal && (type == TYPE_f64 || type == TYPE_b64))
        *bits <<= 32;
    if (is_literal && type == TYPE_i64)
        *bits = (i32)*bits;
    return end != word && !*end;
}

// gpr_idx(SRC0,DST) is a bit for each operand that it names.
static u64 indexed_operands(const char *word) {
    static const char *const NAMES[] = {"SRC0", "SRC1", "SRC2", "DST"};
    u64 bits = 0;
    for (size_t i = 0; i < COUNT(NAMES); i++)
        bits |= (strstr(word, NAMES[i]) != NULL) << i;
    return bits;
}

static bool parse_constant(const char *word, Operand *operand) {
    operand->kind = CONSTANT;
    bool is_wide = type_bits(operand->type) == 64;
    if (after(word, "gpr_idx("))
        operand->value = indexed_operands(word);
    else if (is_wide && !strcmp(word, "src_shared_base"))
        operand->value = LDS_APERTURE;
    else if (is_wide && !strcmp(word, "src_private_base"))
        operand->value = SCRATCH_APERTURE;
    else
        return parse_inline_float(word, operand->type, &operand->value) ||
               parse_integer(word, operand->type, &operand->value);
    return true;
}

// Removes a prefix, and the bracket or bar that closes it.
static bool unwrap(char **word, const char *prefix) {
    if (!after(*word, prefix))
        return false;
    *word += strlen(prefix);
    (*word)[strlen(*word) - 1] = '\0';
    return true;
}

static bool has_sign_bit(Type type) {
    return is_float(type) || type == TYPE_b16 || type == TYPE_b32 || type == TYPE_b64;
}

bool parse_operand(const char *word, Operand *operand) {
    if (!strcmp(word, "off"))
        return true;
    char copy[48], *inner = copy;
    snprintf(copy, sizeof copy, "%s", word);

    operand->neg = unwrap(&inner, "neg(");
    if (inner[0] == '-' && !isdigit(inner[1])) {
        operand->neg = true;
        inner++;
    }
    operand->abs = unwrap(&inner, "|");
    operand->sext = unwrap(&inner, "sext(");
    if ((operand->neg || operand->abs) && !has_sign_bit(operand->type))
        return false;
    return parse_register(inner, operand) || parse_constant(inner, operand);
}
