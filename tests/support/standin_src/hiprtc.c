// A compiler that puts a header before the source, and knows one error: `#error`.
#include "standin.h"

enum { INVALID_OPTION = 5, COMPILATION_FAILED = 6 };

typedef struct { char *name, *code, log[512]; } Program;

int hiprtcCreateProgram(Program** program, const char* source, const char* name) {
    TRY(obey_switches(__func__));
    *program = NEW(Program, strdup(name));
    return asprintf(&(*program)->code, IMAGE_MAGIC "%s", source) < 0;
}

int hiprtcCompileProgram(Program* program, int count, const char** options) {
    TRY(obey_switches(__func__));
    REQUIRE(count && strstr(options[0], "--offload-arch=gfx"), INVALID_OPTION);
    const char* error = strstr(program->code, "#error");
    if (!error) return SUCCESS;
    int length = strcspn(error, "\n");
    snprintf(program->log, sizeof program->log, "%s: error: %.*s\n", program->name, length, error);
    return COMPILATION_FAILED;
}

int hiprtcGetProgramLogSize(Program* program, size_t* size) { *size = strlen(program->log) + 1; return SUCCESS; }
int hiprtcGetProgramLog(Program* program, char* log) { strcpy(log, program->log); return SUCCESS; }
int hiprtcGetCodeSize(Program* program, size_t* size) { *size = strlen(program->code) + 1; return SUCCESS; }
int hiprtcGetCode(Program* program, char* code) { strcpy(code, program->code); return SUCCESS; }

int hiprtcDestroyProgram(Program** program) {
    free((*program)->name);
    free((*program)->code);
    free(*program);
    return SUCCESS;
}
