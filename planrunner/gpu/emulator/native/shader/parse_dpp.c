// The modifiers that say which lane each lane reads. A row has 16 lanes, and a bank has 4.
#include <stdio.h>

#include "parse.h"

enum { ROW = 16, BANK = 4, NO_LANE = -1, NOT_A_PATTERN = -2 };

static int source_lane(const char *pattern, int lane) {
    int column = lane % ROW, row_start = lane - column;
    int n, quad[BANK];
    if (sscanf(pattern, "quad_perm:[%d,%d,%d,%d]", &quad[0], &quad[1], &quad[2], &quad[3]) == BANK)
        return lane - lane % BANK + quad[lane % BANK];
    if (sscanf(pattern, "row_shl:%d", &n) == 1)
        return column + n < ROW ? lane + n : NO_LANE;
    if (sscanf(pattern, "row_shr:%d", &n) == 1)
        return column >= n ? lane - n : NO_LANE;
    if (sscanf(pattern, "row_ror:%d", &n) == 1)
        return row_start + (column + ROW - n) % ROW;
    if (sscanf(pattern, "row_newbcast:%d", &n) == 1)
        return row_start + n;
    if (!strcmp(pattern, "row_mirror"))
        return lane ^ (ROW - 1);
    if (!strcmp(pattern, "row_half_mirror"))
        return lane ^ (ROW / 2 - 1);
    if (!strcmp(pattern, "row_bcast:15"))
        return row_start ? row_start - 1 : NO_LANE;
    if (!strcmp(pattern, "row_bcast:31"))
        return lane > 31 ? 31 : NO_LANE;
    if (!strcmp(pattern, "wave_shl:1"))
        return lane + 1 < LANES ? lane + 1 : NO_LANE;
    if (!strcmp(pattern, "wave_shr:1"))
        return lane ? lane - 1 : NO_LANE;
    if (!strcmp(pattern, "wave_rol:1"))
        return (lane + 1) % LANES;
    if (!strcmp(pattern, "wave_ror:1"))
        return (lane + LANES - 1) % LANES;
    return NOT_A_PATTERN;
}

// The lanes that a mask of four rows, or of the four banks in each row, allows.
static u64 lanes_of(unsigned groups, int group_size) {
    u64 lanes = 0;
    FOR_EACH_LANE(lane) { lanes |= bit_field(groups, lane / group_size % 4, 1) << lane; }
    return lanes;
}

bool parse_dpp_modifier(const char *word, Dpp *dpp) {
    unsigned groups;
    if (sscanf(word, "row_mask:%x", &groups) == 1) {
        dpp->lanes &= lanes_of(groups, ROW);
    } else if (sscanf(word, "bank_mask:%x", &groups) == 1) {
        dpp->lanes &= lanes_of(groups, BANK);
    } else if (after(word, "bound_ctrl:")) { // Older versions print a set bit as 0.
        dpp->missing_is_zero = true;
    } else if (source_lane(word, 0) != NOT_A_PATTERN) {
        dpp->is_used = true;
        FOR_EACH_LANE(lane) { dpp->from[lane] = source_lane(word, lane); }
    } else {
        return false;
    }
    return true;
}
