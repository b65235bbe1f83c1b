"""Reads C's types and signatures from the .pxd files that hip-python and cuda-bindings ship.

Layouts are those of 64-bit Linux. Constants come from the bindings' Python layers.
"""

import re
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

_INTEGERS = {
    1: "char,int8_t,uint8_t,bool,_Bool",
    2: "short,int16_t,uint16_t",
    4: "int,int32_t,uint32_t,bint",
    8: "long,long long,size_t,int64_t,uint64_t,uintptr_t",
}
AS_IN_THE_HEADER = {
    # A .pxd file cannot say a bit field or a union with no name. These have one.
    "hipDeviceArch_t": "unsigned int bits",
    "hipGraphNodeParams": "hipGraphNodeType type; int reserved0[3]; long long reserved1[29]"
    " | hipKernelNodeParams kernel | hipMemcpyNodeParams memcpy | hipMemsetParams memset"
    " | hipHostNodeParams host | hipChildGraphNodeParams graph"
    " | hipEventWaitNodeParams eventWait | hipEventRecordNodeParams eventRecord"
    " | hipMemAllocNodeParams alloc | hipMemFreeNodeParams free; long long reserved2",
    "hipMemAllocationProp": "hipMemAllocationType type;"
    " hipMemAllocationHandleType requestedHandleType; hipMemLocation location;"
    " void * win32HandleMetaData; hipMemAllocationProp_struct_0 allocFlags",
    "cudaMemLocation": "cudaMemLocationType type; int id",
    "CUmemLocation_st": "CUmemLocationType type; int id",
    "cudaGraphNodeParams": "cudaGraphNodeType type; int reserved0[3]; long long reserved1[29]"
    " | cudaKernelNodeParamsV2 kernel | cudaMemcpyNodeParams memcpy | cudaMemsetParamsV2 memset"
    " | cudaHostNodeParamsV2 host | cudaChildGraphNodeParams graph"
    " | cudaEventWaitNodeParams eventWait | cudaEventRecordNodeParams eventRecord"
    " | cudaMemAllocNodeParamsV2 alloc | cudaMemFreeNodeParams free; long long reserved2",
}
_UNNAMED_UNIONS = (
    # Newer cuda-bindings lists these members one after another.
    "int localityDomainOrdinal | long unused",
    "void* func | cudaKernel_t kern | cudaFunction_t cuFunc",
)
_LAUNCH = (
    "hipFunction_t f, uint32_t globalWorkSizeX, uint32_t globalWorkSizeY, uint32_t globalWorkSizeZ,"
    " uint32_t localWorkSizeX, uint32_t localWorkSizeY, uint32_t localWorkSizeZ,"
    " size_t sharedMemBytes, hipStream_t hStream, void** kernelParams, void** extra,"
    " hipEvent_t startEvent, hipEvent_t stopEvent"
)
IN_HIP_EXT = {
    # hip-python leaves out hip_ext.h.
    "hipHccModuleLaunchKernel": _LAUNCH,
    "hipExtModuleLaunchKernel": f"{_LAUNCH}, uint32_t flags",
}
_NOT_EXPORTED = {
    # HIP's header defines these, and hip-python leaves them out.
    "hipEventDisableSystemFence": 0x2000_0000,
    "hipOccupancyDisableCachingOverride": 1,
    "hipDeviceMallocUncached": 3,
    "hipDeviceMallocContiguous": 4,
}


@dataclass(frozen=True)
class Member:
    name: str
    type: "CType"
    offset: int = 0


@dataclass(frozen=True)
class CType:
    name: str
    sort: str
    """integer, real, pointer, array, record, or void for what has no known layout."""
    size: int = 0
    alignment: int = 1
    target: str = ""
    """What a pointer points to."""
    members: tuple[Member, ...] = ()
    enumerators: tuple[str, ...] = ()

    def at(self, offset):
        """Everything that starts so far into this, the outermost first."""
        for member in self.members:
            if member.offset == offset:
                yield member
            if 0 <= offset - member.offset < member.type.size:
                yield from member.type.at(offset - member.offset)


@dataclass(frozen=True)
class Prototype:
    text: str
    returns: CType
    parameters: tuple[Member, ...]


def _with_includes(path):
    def included(match):
        return path.with_name(match[1]).read_text("utf-8")

    return re.sub(r'(?m)^include "(.*)"', included, path.read_text("utf-8"))


class Api:
    """One Cython layer, such as `rocm.bindings.cyhip`."""

    def __init__(self, c_layer):
        self.c_layer = import_module(c_layer)
        pxd = Path(self.c_layer.__file__).with_name(f"{c_layer.rpartition('.')[2]}.pxd")
        text = re.sub(r"#.*|'.*?'|\".*?\"|\bconst\b", "", _with_includes(pxd))
        for union in _UNNAMED_UNIONS:
            text = re.sub(r"\s+".join(map(re.escape, union.split(" | "))), union, text)
        for name, parameters in IN_HIP_EXT.items():
            text += f"\ncdef hipError_t {name}({parameters}) nogil"
        self._types = {}
        self._functions = {
            match[2]: match
            for match in re.finditer(r"^cdef (.*?)(\w+)\((.*)\) *(?:except|no)", text, re.M)
        }
        self._aliases = dict.fromkeys(re.findall(r"ctypedef .*\(\*(\w+)", text), "void*")
        for meaning, name in re.findall(
            r"ctypedef (?!struct |enum |union )(.*?)(\w+) *$", text, re.M
        ):
            self._aliases[name] = meaning
        block = r"^( *)(?:cdef|ctypedef) (struct|union|enum) (\w+) *:\s*?\n((?:\1 +.*\n|\s*?\n)+)"
        self._bodies = {
            name: (sort, [line.strip() for line in body.splitlines() if line.strip()])
            for _, sort, name, body in re.findall(block, text, re.M)
        }
        for name in AS_IN_THE_HEADER.keys() & self._bodies.keys():
            self._bodies[name] = "struct", AS_IN_THE_HEADER[name].split(";")

    def prototype(self, name):
        if not (match := self._functions.get(name)):
            return None
        parameters = tuple(self._member(each) for each in match[3].split(",") if each.strip())
        text = " ".join(f"{match[1]}{name}({match[3]})".split())
        return Prototype(text, self.type(match[1]), parameters)

    def type(self, spelling):
        if spelling not in self._types:
            self._types[spelling] = self._read(spelling)
        return self._types[spelling]

    def _read(self, spelling):
        name = " ".join(spelling.split())
        if name.endswith("*"):
            return CType(name, "pointer", 8, 8, target=name[:-1])
        if name in ("float", "double"):
            size = 4 if name == "float" else 8
            return CType(name, "real", size, size)
        for size, names in _INTEGERS.items():
            if (re.sub(r"(un)?signed ?", "", name) or "int") in names.split(","):
                return CType(name, "integer", size, size)
        if name in self._bodies:
            return self._defined(name, *self._bodies[name])
        return self.type(self._aliases[name]) if name in self._aliases else CType(name, "void")

    def _defined(self, name, sort, lines):
        if sort == "enum":
            return CType(name, "integer", 4, 4, enumerators=tuple(x.split()[0] for x in lines))
        if lines == ["pass"]:
            return CType(name, "void")
        members, end, widest = [], 0, 1
        for line in ["|".join(lines)] if sort == "union" else lines:
            overlapping = [self._member(each) for each in line.split("|")]
            alignment = max(member.type.alignment for member in overlapping)
            offset = end + -end % alignment
            members += [Member(member.name, member.type, offset) for member in overlapping]
            end = offset + max(member.type.size for member in overlapping)
            widest = max(widest, alignment)
        return CType(name, "record", end + -end % widest, widest, members=tuple(members))

    def _member(self, declaration):
        spelling, name, length = re.fullmatch(
            r"(.*?)(\w+) *(?:\[(\d+)\])?", declaration.strip()
        ).groups()
        item = self.type(spelling)
        if not length:
            return Member(name, item)
        items = tuple(Member(f"{name}[{n}]", item, n * item.size) for n in range(int(length)))
        size = item.size * len(items)
        return Member(
            name, CType(f"{item.name}[{length}]", "array", size, item.alignment, "", items)
        )


def constants(*python_layers):
    found = dict(_NOT_EXPORTED)
    for layer in python_layers:
        for name, value in vars(import_module(layer)).items():
            if isinstance(value, int):
                found[name] = int(value)
            elif isinstance(value, type):
                found |= {k: int(v) for k, v in getattr(value, "__members__", {}).items()}
    return found
