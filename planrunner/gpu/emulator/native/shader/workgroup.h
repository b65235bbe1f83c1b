// The waves that share an LDS and meet at barriers. One of these runs many workgroups in turn.
#pragma once

#include "fetch.h"
#include "launch.h"

typedef struct Workgroup Workgroup;

Workgroup *workgroup_create(const Launch *launch);
void workgroup_destroy(Workgroup *group);

void workgroup_start(Workgroup *group, u64 number);

// Gives each wave a turn, and adds the instructions that were run to `spent`.
// BLOCKED if all of them only wait for time to pass, or for someone outside the workgroup.
Progress workgroup_run(Workgroup *group, CodeCache *code, int *spent);
