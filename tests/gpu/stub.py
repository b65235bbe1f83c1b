"""A library that is generated from the table, with a function for each call that a vendor has.

Each function records its name and arguments, and returns `stub_status`. It sets an output that is
a number to its position, counted from 1. A few also say enough of one GPU for a run to start.
"""

import ctypes
import subprocess
from functools import cache

from planrunner.gpu.emulator.cache import cached
from planrunner.gpu.marshalling import codec_for
from planrunner.hip import kinds
from planrunner.hip.calls import CALLS
from planrunner.hip.cuda import cuda_call
from tests.support.needs import need_program

_MOST_ARGUMENTS, _LONGEST_ARGUMENT, _LONGEST_LOG = 32, 1024, 4096
_PRELUDE = f"""
#include <stdint.h>
#include <string.h>

int stub_status;
char stub_log[{_LONGEST_LOG}];
unsigned char stub_arguments[{_MOST_ARGUMENTS}][{_LONGEST_ARGUMENT}];
_Alignas(4096) char stub_memory[32 << 20];
size_t stub_used;

static void called(const char *name) {{
    if (strlen(stub_log) + strlen(name) < sizeof stub_log)
        strcat(stub_log, name);
}}

static void given(int position, const void *value, size_t size) {{
    memset(stub_arguments[position], 0, sizeof *stub_arguments);
    if (value)
        memcpy(stub_arguments[position], value, size);
}}
"""
_BODIES = {
    "hipGetDevice": "*device_ = 0;",
    "hipDeviceGetName": 'strcpy(name_, "Stub GPU");',
    "hipDeviceGetPCIBusId": 'strcpy(bus_id_, "0000:C1:00.0");',
    "hipRuntimeGetVersion": "*version_ = 60342134;",
    "hipDriverGetVersion": "*version_ = 13000;",
    "hipHostMalloc": "*buffer_ = memset(stub_memory + stub_used, 0, size_); stub_used += size_;",
}
_AMDS_BODIES = _BODIES | {
    "hipGetDeviceProperties": 'strcpy(properties_->name_, "Stub GPU");'
    ' strcpy(properties_->gcn_arch_name_, "gfx1100"); properties_->total_global_mem_ = 1 << 30;',
}
NUMBERS = (kinds.Integer, kinds.Resource, kinds.Frees, kinds.Enum)


def signature(call, vendor):
    """The vendor's name for a call and its parameters, or None."""
    if vendor == "amd":
        return call.symbol, call.parameters
    return (cuda := cuda_call(call)) and (cuda.name, cuda.parameters)


class _Source:
    def __init__(self, vendor):
        self._vendor = vendor
        self._types = {}
        self.numbered = set()
        """The symbol and position of each output that is set to its position."""
        functions = {}
        for call in sorted(CALLS.values(), key=lambda call: call.name not in _AMDS_BODIES):
            if (found := signature(call, vendor)) and found[0] not in functions:
                functions[found[0]] = self._function(call, *found)
        typedefs = (f"typedef {text} {name};" for text, name in self._types.items())
        self.text = "\n".join([_PRELUDE, *typedefs, *functions.values(), ""])

    def _function(self, call, symbol, parameters):
        declarations, body = [], [f'called("{symbol} ");']
        for position, (name, kind) in enumerate(parameters.items()):
            is_pointer = isinstance(kind, kinds.Out | kinds.Ref)
            c_type = codec_for(kind.of if is_pointer else kind, self._vendor).c_type
            while issubclass(c_type, ctypes.Array):
                c_type = c_type._type_
            declarations.append(self._declare(c_type, f"{'*' * is_pointer}{name}_"))
            is_read = isinstance(kind, kinds.Ref | kinds.InOut)
            size = f"sizeof {'*' * is_read}{name}_"
            body.append(f"given({position}, {'&' * (not is_read)}{name}_, {size});")
            is_a_number = isinstance(kind, kinds.Out) and isinstance(kind.of, NUMBERS)
            if is_a_number and f"*{name}_ =" not in _BODIES.get(call.name, ""):
                self.numbered.add((symbol, position))
                number = f"({self._declare(c_type, '')}){position + 1}"
                body.append(f"if ({name}_) *{name}_ = {number};")
        body.append((_AMDS_BODIES if self._vendor == "amd" else _BODIES).get(call.name, ""))
        result = codec_for(call.returns, self._vendor).c_type if call.returns else ctypes.c_int
        returned = f"({self._declare(result, '')}){{0}}" if call.returns else "stub_status"
        head = self._declare(result, f"{symbol}({', '.join(declarations) or 'void'})")
        return "\n    ".join([f"{head} {{", *body, f"return {returned};\n}}"])

    def _declare(self, c_type, name):
        if issubclass(c_type, ctypes.Array):
            return self._declare(c_type._type_, f"{name}[{c_type._length_}]")
        if issubclass(c_type, ctypes.Structure | ctypes.Union):
            sort = "union" if issubclass(c_type, ctypes.Union) else "struct"
            fields = " ".join(self._declare(each, f"{n}_") + ";" for n, each in c_type._fields_)
            typedef = self._types.setdefault(f"{sort} {{ {fields} }}", f"type{len(self._types)}")
            return f"{typedef} {name}"
        others = {"c": "char ", "f": "float ", "d": "double ", "P": "void *", "z": "char *"}
        integer = f"{'u' * c_type._type_.isupper()}int{8 * ctypes.sizeof(c_type)}_t "
        return others.get(c_type._type_, integer) + name


_source = cache(_Source)


def build(vendor, compiler="cc", file="libstub.so"):
    source, program = _source(vendor).text.encode(), need_program(compiler)

    def compile_into(folder):
        flags = ["-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-x", "c"]
        subprocess.run([program, *flags, "-", "-o", folder / file], input=source, check=True)

    return cached("stub", (source, compiler, file), compile_into) / file


class Stub:
    """The loaded library, and what it has recorded."""

    def __init__(self, vendor):
        self.vendor = vendor
        self.path = build(vendor)
        self.numbered = _source(vendor).numbered
        self.library = ctypes.CDLL(str(self.path))
        self.status = ctypes.c_int.in_dll(self.library, "stub_status")
        self._log = (ctypes.c_char * _LONGEST_LOG).in_dll(self.library, "stub_log")
        table = ctypes.c_char * _LONGEST_ARGUMENT * _MOST_ARGUMENTS
        self._arguments = table.in_dll(self.library, "stub_arguments")

    def take_calls(self):
        names, self._log.value = self._log.value.decode().split(), b""
        return names

    def argument(self, position):
        """The last call's bytes, or for a pointer to an input, those that it pointed to."""
        return self._arguments[position].raw

    def number(self, position):
        return int.from_bytes(self.argument(position), "little")
