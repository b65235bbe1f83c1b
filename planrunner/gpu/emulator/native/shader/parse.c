// An instruction's text is a mnemonic, operands with commas between them, and then modifiers.
#include "parse.h"

#include <stdio.h>

#include "report.h"

extern const Operation *const __start_operations[] __attribute__((visibility("hidden")));
extern const Operation *const __stop_operations[] __attribute__((visibility("hidden")));

void refuse_instruction(const Instruction *instruction, const char *reason) {
    refuse("the instruction `%s`%s%s", instruction->text, *reason ? ": " : "", reason);
}

static const Operation *find_operation(const char *name) {
    for (const Operation *const *entry = __start_operations; entry < __stop_operations; entry++)
        if (!strcmp((*entry)->name, name))
            return *entry;
    return NULL;
}

static void remove_encoding_suffix(char *mnemonic) {
    static const char *const SUFFIXES[] = {"_e32", "_e64", "_sdwa", "_dpp"};
    char *last = strrchr(mnemonic, '_');
    for (size_t i = 0; last && i < COUNT(SUFFIXES); i++)
        if (!strcmp(last, SUFFIXES[i]))
            *last = '\0';
}

// On an integer, `clamp` saturates. That is an operation of its own, named NAME_saturating.
static void choose_saturating_operation(Instruction *instruction) {
    char name[64];
    snprintf(name, sizeof name, "%s_saturating", instruction->operation->name);
    instruction->operation = find_operation(name);
    instruction->clamp = false;
    if (!instruction->operation)
        refuse_instruction(instruction, "`clamp` is not implemented for it");
}

static Part half_of_register(bool is_high) { return (Part){.shift = is_high ? 16 : 0, .bits = 16}; }

static int source_count(const Operation *operation) {
    int count = 0;
    for (Slot slot = FIRST; slot < SLOTS; slot++)
        count += operation->types[slot] != TYPE_none;
    return count;
}

// Gives each operand its type, and the half of its register that op_sel chooses.
static void prepare_operands(Instruction *instruction) {
    const Operation *operation = instruction->operation;
    Operand *operands = instruction->operands;
    for (Slot slot = 0; slot < SLOTS; slot++)
        operands[slot].type = operation->types[slot];
    if (!(operation->traits & (TAKES_OP_SEL | MIXED)))
        return;

    int sources = source_count(operation);
    for (int i = 0; i < sources; i++) {
        Operand *source = &operands[FIRST + i];
        if (instruction->op_sel_hi >> i & 1)
            source->type = TYPE_f16;
        if (type_bits(source->type) == 16)
            source->part = half_of_register(instruction->op_sel >> i & 1);
    }
    if (type_bits(operands[RESULT].type) == 16) {
        bool is_high = instruction->op_sel >> sources & 1 || operation->traits & WRITES_HIGH_HALF;
        operands[RESULT].part = half_of_register(is_high);
        instruction->rest = REST_KEPT;
    }
}

static void parse_operands(Instruction *instruction, char *const words[], int count) {
    const Operation *operation = instruction->operation;
    Operand *operands = instruction->operands;
    Slot slots[SLOTS];
    int wanted = 0;
    for (Slot slot = 0; slot < SLOTS; slot++)
        if (operation->types[slot] != TYPE_none)
            slots[wanted++] = slot;

    Operand *implied = NULL;
    if (operation->traits & (READS_RESULT | READS_VCC))
        implied = &operands[slots[--wanted]];
    int skipped = operation->traits & RESULT_IS_OPTIONAL && count < wanted;
    if (skipped + count != wanted)
        refuse_instruction(instruction, "its operands are not the expected ones");

    for (int i = 0; i < count; i++) {
        Operand *operand = &operands[slots[skipped + i]];
        if (!parse_operand(words[i], operand))
            refuse_instruction(instruction, "one of its operands is not implemented");
        bool is_modified = operand->neg || operand->abs || operand->sext;
        if (is_modified && !(operation->traits & TAKES_ALU_MODIFIERS))
            refuse_instruction(instruction, "it has a modifier that is not implemented");
    }
    if (implied)
        parse_operand(operation->traits & READS_VCC ? "vcc" : words[0], implied);
}

void parse_instruction(Instruction *instruction) {
    char text[sizeof instruction->text], *rest;
    strcpy(text, instruction->text);
    char *mnemonic = strtok_r(text, " ", &rest);
    remove_encoding_suffix(mnemonic);
    const Operation *operation = instruction->operation = find_operation(mnemonic);
    if (!operation)
        refuse_instruction(instruction, "");
    if (operation->traits & READS_ENCODING)
        return;

    char *operands[SLOTS], *word;
    int count = 0;
    for (bool more = true; more && count < SLOTS && (word = strtok_r(NULL, " ", &rest));) {
        char *last = word + strlen(word) - 1;
        more = *last == ',';
        if (more)
            *last = '\0';
        operands[count++] = word;
    }

    instruction->op_sel_hi = operation->traits & PACKED ? 7 : 0;
    instruction->dpp.lanes = ALL_LANES;
    while ((word = strtok_r(NULL, " ", &rest)))
        if (!parse_modifier(word, instruction))
            refuse_instruction(instruction, "it has a modifier that is not implemented");
    if (instruction->clamp && !is_float(operation->types[RESULT]))
        choose_saturating_operation(instruction);

    prepare_operands(instruction);
    parse_operands(instruction, operands, count);
}
