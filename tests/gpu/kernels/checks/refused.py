"""Kernels that the emulator cannot run."""

import numpy as np

from tests.gpu.kernels.catalogue import check

SOURCES = {
    "matrix_product": """
        typedef float Four __attribute__((ext_vector_type(4)));
        KERNEL(Four *x) { *x = __builtin_amdgcn_mfma_f32_4x4x1f32(1, 2, *x, 0, 0, 0); }""",
    "output_modifier": 'KERNEL(float *x) { asm("v_add_f32_e64 %0, %0, %0 mul:2" : "+v"(*x)); }',
    "rounding_upwards": """
        KERNEL(volatile float *x) {
            asm volatile("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), 1");
            *x = *x + 0.1f;
        }""",
    "aborting": "KERNEL(float *x) { if (*x == 0) abort(); }",
    "printing": 'KERNEL(float *x) { printf("%f", *x); }',
    "endless_recursion": """
        __device__ __noinline__ void descend(volatile float *x) { if (*x == 0) descend(x); *x = 1; }
        KERNEL(float *x) { descend(x); }""",
}

for name, source in SOURCES.items():
    check(source, name)(lambda kernel: kernel(np.zeros(4, "f4"), items=64))
