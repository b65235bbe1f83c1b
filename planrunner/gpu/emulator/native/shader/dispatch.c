// Decides which of a launch's workgroups runs next.
//
// One at a time is fastest. But workgroups may wait for each other, so when none has finished for
// a while, another is started beside them.
#include "dispatch.h"

#include <fenv.h>
#include <stdlib.h>

#include "report.h"
#include "workgroup.h"

enum {
    INSTRUCTIONS_PER_SLICE = 8000,
    INSTRUCTIONS_OF_PATIENCE = 100000,
    MOST_RESIDENT_WAVES = 1024, // More than the emulated GPU claims to hold.
};

struct Dispatch {
    Launch launch;
    CodeCache code;
    u64 next_group;
    Workgroup *resident[MOST_RESIDENT_WAVES];
    int resident_count;
    int turn;
    int blocked_in_a_row;
    int patience; // The instructions left until another workgroup is started.
};

Dispatch *dispatch_begin(int gpu, uint64_t packet, uint64_t queue, uint64_t id) {
    Dispatch *dispatch = allocate(sizeof *dispatch);
    if (read_launch(&dispatch->launch, gpu, packet, queue, id))
        return dispatch;
    free(dispatch);
    return NULL;
}

void dispatch_end(Dispatch *dispatch) {
    for (int i = 0; i < dispatch->resident_count; i++)
        workgroup_destroy(dispatch->resident[i]);
    free(dispatch);
}

static bool has_more_groups(const Dispatch *dispatch) {
    return dispatch->next_group < group_count(&dispatch->launch);
}

static void start_next_group(Dispatch *dispatch, Workgroup *group) {
    workgroup_start(group, dispatch->next_group++);
    dispatch->patience = INSTRUCTIONS_OF_PATIENCE;
}

static bool admit_group(Dispatch *dispatch) {
    int waves = (dispatch->resident_count + 1) * waves_per_group(&dispatch->launch);
    if (!has_more_groups(dispatch) || waves > MOST_RESIDENT_WAVES)
        return false;
    Workgroup *group = workgroup_create(&dispatch->launch);
    dispatch->resident[dispatch->resident_count++] = group;
    start_next_group(dispatch, group);
    return true;
}

static void replace_finished_group(Dispatch *dispatch) {
    Workgroup **group = &dispatch->resident[dispatch->turn];
    if (has_more_groups(dispatch)) {
        start_next_group(dispatch, *group);
    } else {
        workgroup_destroy(*group);
        *group = dispatch->resident[--dispatch->resident_count];
    }
}

Progress dispatch_run(Dispatch *dispatch) {
    fesetenv(FE_DFL_ENV); // This thread inherited its rounding and denormals from the application.
    for (int slice = 0; slice < INSTRUCTIONS_PER_SLICE;) {
        if (!dispatch->resident_count && !admit_group(dispatch))
            return FINISHED;
        dispatch->turn = (dispatch->turn + 1) % dispatch->resident_count;
        int spent = 0;
        Progress progress =
            workgroup_run(dispatch->resident[dispatch->turn], &dispatch->code, &spent);
        if (progress == FAULTED)
            return FAULTED;
        slice += spent;
        dispatch->patience = MAX(dispatch->patience - spent, 0);
        dispatch->blocked_in_a_row = progress == BLOCKED ? dispatch->blocked_in_a_row + 1 : 0;

        if (progress == FINISHED) {
            replace_finished_group(dispatch);
        } else if (dispatch->blocked_in_a_row >= dispatch->resident_count) {
            dispatch->blocked_in_a_row = 0;
            if (!admit_group(dispatch))
                return BLOCKED;
        } else if (!dispatch->patience) {
            admit_group(dispatch);
        }
    }
    return WORKED;
}
