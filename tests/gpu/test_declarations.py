"""Compares every declaration with each vendor's own: signatures, constants and struct layouts."""

import ctypes
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import pytest

from planrunner.gpu.marshalling import codec_for
from planrunner.hip import kinds
from planrunner.hip.calls import CALLS
from planrunner.hip.cuda import cuda_call
from planrunner.hip.statuses import STATUS_ALIASES, STATUSES
from planrunner.hip.table import Call
from tests.gpu import pxd
from tests.support.needs import need

NEWEST_CUDA = 13
FAMILIES = sorted({call.family.rpartition(".")[2] for call in CALLS.values()})
SEE_PADDING = "see `padding`"
VOID = pxd.CType("void", "void")
POINTERS = (kinds.Ref, kinds.List, kinds.String, kinds.CodeObject, kinds.KernelArguments)


def plain(name):
    return name.replace("_", "").lower()


def is_padding(kind):
    return kind.is_fixed and not kind.default


class Comparison:
    """Each method yields what is wrong, and `where` says in which argument or field."""

    def __init__(self, vendor, api, constants, is_newest=True):
        self.vendor, self.api, self.constants, self.is_newest = vendor, api, constants, is_newest
        self.by_plain_name = {plain(name): name for name in constants}
        self.is_cuda = vendor == "nvidia"

    def size(self, kind):
        return ctypes.sizeof(codec_for(kind, self.vendor).c_type)

    def call(self, name, parameters, returns):
        if not (prototype := self.api.prototype(name)):
            if self.is_newest:
                remedy = "give Cuda('its name'), or cuda=None" if self.is_cuda else "check the name"
                yield f"{name}: {self.api.c_layer.__name__} has no such function; {remedy}"
            return
        if problems := list(self.signature(prototype, parameters, returns)):
            yield "\n    ".join([prototype.text, *problems])

    def signature(self, prototype, parameters, returns):
        if len(parameters) != len(prototype.parameters):
            remedy = "; give Cuda(name, order), and `fixed` kinds for its own" * self.is_cuda
            yield (
                f"it takes {len(prototype.parameters)} arguments, and {len(parameters)} are "
                f"declared: {' '.join(parameters)}{remedy}"
            )
            return
        positions = {plain(each.name): n for n, each in enumerate(prototype.parameters)}
        for n, (name, kind) in enumerate(parameters.items()):
            theirs = prototype.parameters[n]
            if positions.get(plain(name), n) != n and plain(theirs.name) in map(plain, parameters):
                yield f"{name}: stands where {theirs.name} does; reorder them"
            check = self.output if isinstance(kind, kinds.Out) else self.value
            yield from check(name, kind, theirs.type)
        if returns:
            yield from self.value("returns", returns, prototype.returns)
        elif not re.search("Error|result", prototype.returns.name):
            yield f"it returns {prototype.returns.name}, not a status; give `returns=`"

    def output(self, where, kind, theirs):
        if theirs.sort != "pointer":
            yield f"{where}: {theirs.name} is no pointer, so it cannot be an output"
        elif isinstance(kind, kinds.Fills) or isinstance(kind.of, kinds.Array):
            yield from self.target(where, getattr(kind.of, "of", kind.of), theirs)
        elif not (isinstance(kind.of, kinds.Chars) and theirs.target.strip() == "char"):
            yield from self.target(where, kind.of, theirs)

    def target(self, where, kind, pointer):
        theirs = self.api.type(pointer.target)
        if isinstance(kind, kinds.Array) and theirs.sort != "record":
            kind = kind.of
        yield from self.value(where, kind, theirs, may_be_longer=True)

    def value(self, where, kind, theirs, may_be_longer=False):
        """Where the vendor's is void, only what has a name of its own can be compared."""
        is_known = theirs.sort != "void"
        kind = kind.of if isinstance(kind, kinds.Out) else kind
        match kind:
            case kinds.Struct():
                theirs = theirs if is_known else self.api.type(kind.c_name)
                yield from self.struct(where, kind, theirs, may_be_longer)
            case kinds.Choice():
                whole = pxd.CType(theirs.name, "record", members=(pxd.Member("", theirs),))
                yield from self.field(where, kind, whole, 0)
                yield from self.extent(where, kind, theirs, may_be_longer=True)
            case _ if is_known and not self.is_like(kind, theirs):
                ours = f"{type(kind).__name__} of {self.size(kind)} bytes"
                yield f"{where}: is declared as {ours}, and C has {theirs.name}, of {theirs.size}"
            case kinds.Enum():
                yield from self.enum(where, kind, theirs)
            case kinds.Ref() | kinds.List():
                yield from self.target(
                    where, kind.of, theirs if is_known else self.api.type("void*")
                )
            case kinds.Array() if theirs.sort in ("array", "void"):
                item = theirs.members[0].type if is_known else VOID
                yield from () if is_padding(kind) else self.value(where, kind.of, item)

    def is_like(self, kind, theirs):
        c_type = codec_for(kind, self.vendor).c_type
        if isinstance(kind, kinds.Real):
            sorts = ["real"]
        elif isinstance(kind, POINTERS):
            sorts = ["pointer"]
        elif isinstance(kind, kinds.Resource | kinds.Frees):
            # CUDA's device pointers and some handles are integers. size_t is never one.
            is_handle = theirs.name != "size_t" and not theirs.target.strip().endswith("*")
            sorts = ["pointer", "integer"] * is_handle
        elif c_type is ctypes.c_void_p:
            sorts = ["pointer", "integer"]
        elif isinstance(kind, kinds.Integer | kinds.Enum):
            sorts = ["integer"]
        else:
            sorts = ["array", "record"]
        return theirs.sort in sorts and theirs.size == ctypes.sizeof(c_type)

    def field(self, where, kind, record, offset):
        """It must be like one of the things that start at this offset."""
        there = [member.type for member in record.at(offset)]
        if isinstance(kind, kinds.Choice):
            yield from self.union(where, kind, record, offset)
        elif is_padding(kind):
            return
        elif not there:
            yield f"{where}: is at {offset}, where no field starts"
        elif isinstance(kind, kinds.Struct) and all(each.sort == "integer" for each in there):
            ours = codec_for(kind, self.vendor).c_type  # C spells it out, as x, y and z.
            for name, part in kind.fields.items():
                inside = offset + getattr(ours, name).offset
                yield from self.field(f"{where}.{name}", part, record, inside)
        else:
            noun = plain(where.rpartition("[")[2].rstrip("]"))  # The likeliest is reported.
            there.sort(key=lambda c: (noun not in plain(c.name), c.size != self.size(kind)))
            problems = [list(self.value(where, kind, each)) for each in there]
            yield from problems[0] if all(problems) else ()

    def union(self, where, kind, record, offset):
        for name, case in (kind.cases | {"otherwise": kind.otherwise}).items():
            problems = list(self.field(f"{where}[{name}]", case, record, offset))
            # Only the size of the whole union counts.
            if problems and not re.match(rf"\S*\[{name}\]: .*{SEE_PADDING}", problems[0]):
                yield from problems

    def extent(self, where, kind, theirs, may_be_longer):
        if (size := self.size(kind)) < theirs.size or (size > theirs.size and not may_be_longer):
            yield f"{where}: is {size} bytes, not {theirs.size}; {SEE_PADDING}"

    def struct(self, where, kind, theirs, may_be_longer):
        if theirs.sort == "void":
            for name, field in kind.fields.items():
                yield from self.value(f"{where}.{name}", field, VOID)
            return
        if theirs.sort != "record":
            yield f"{where}: is declared as a struct, and C has {theirs.name}; is `Ref` missing?"
            return
        ours = codec_for(kind, self.vendor).c_type
        offsets = {plain(member.name): member.offset for member in theirs.members}
        problems = []
        for name, field in kind.fields.items():
            offset = getattr(ours, name).offset
            if offset >= theirs.size and not self.is_newest:
                break  # A later version added it.
            if not is_padding(field) and offsets.get(plain(name), offset) != offset:
                problems.append(f"{where}.{name}: is at {offset}, not {offsets[plain(name)]}")
            else:
                problems += self.field(f"{where}.{name}", field, theirs, offset)
        problems += self.extent(where, kind, theirs, may_be_longer)
        yield from problems
        if any(re.match(rf"{re.escape(where)}(\.\w+)?: is ", each) for each in problems):
            layout = "; ".join(f"{m.offset} {m.type.name} {m.name}" for m in theirs.members)
            yield f"    {theirs.name} is {layout}"

    def enum(self, where, kind, theirs):
        prefix = "cuda_" * self.is_cuda
        values, prefixes, spelt = (
            getattr(kind, prefix + x) for x in ("values", "prefixes", "spelt")
        )
        members = {
            name: self.constants[name] for name in theirs.enumerators if name in self.constants
        }
        for name, number in values.items():
            names = [spelt[name]] if name in spelt else [each + name for each in prefixes]
            c_name = next(filter(None, (self.by_plain_name.get(plain(x)) for x in names)), None)
            here = f"{where}: {kind.noun} {name}"
            if self.is_cuda and isinstance(kind, kinds.Flags) and kind.values[name] and number == 0:
                continue  # CUDA does this unasked.
            if number is None:
                if c_name and self.is_newest:
                    yield f"{here} is None for CUDA, which has {c_name} = {self.constants[c_name]}"
            elif not c_name:
                if self.is_newest:
                    same = [k for k, v in members.items() if v == number] or list(members)[:12]
                    yield (
                        f"{here}: there is no {' or '.join(names)}; give `{prefix}prefixes` or "
                        f"`{prefix}spelt`{', or None for CUDA' * self.is_cuda}. Perhaps {same}"
                    )
            elif (self.constants[c_name] - number) % 2**32:
                yield f"{here} is {number}, and {c_name} is {self.constants[c_name]}"
            elif (
                members and c_name not in members
            ):  # The driver's enum, say, and not the runtime's.
                twins = {v for k, v in members.items() if plain(k).endswith(plain(name))}
                if number not in twins and (twins or number in members.values()):
                    yield f"{here} is {c_name} = {number}, but {theirs.name} is {members}"


@cache
def hip():
    need(find_spec("rocm"), "hip-python")
    return Comparison("amd", pxd.Api("rocm.bindings.cyhip"), pxd.constants("rocm.bindings.hip"))


@cache
def cuda(is_the_drivers):
    need(find_spec("cuda"), "cuda-bindings")
    api = pxd.Api(f"cuda.bindings.{'cydriver' if is_the_drivers else 'cyruntime'}")
    constants = pxd.constants("cuda.bindings.driver", "cuda.bindings.runtime")
    return Comparison("nvidia", api, constants, constants["CUDA_VERSION"] // 1000 >= NEWEST_CUDA)


def problems_in_hip(call):
    return list(hip().call(call.name, call.parameters, call.returns))


def problems_in_cuda(call):
    if not (adapted := cuda_call(call)):
        return []
    comparison = cuda(adapted.is_the_drivers)
    if comparison.constants["CUDA_VERSION"] // 1000 < adapted.since:
        return []
    found = list(comparison.call(adapted.name, adapted.parameters, call.returns))
    remedy = (
        "" if comparison.is_newest else f" (give since={NEWEST_CUDA} if only this CUDA differs)"
    )
    return [f"{call.name}{remedy}, as {problem}" for problem in found]


@pytest.mark.parametrize("problems_in", [problems_in_hip, problems_in_cuda], ids=["hip", "cuda"])
@pytest.mark.parametrize("family", FAMILIES)
def test_each_declaration_is_the_vendors(family, problems_in):
    calls = [call for call in CALLS.values() if call.family.endswith(f".{family}")]
    if problems := [problem for call in calls for problem in problems_in(call)]:
        pytest.fail("\n".join(problems), pytrace=False)


def test_each_symbol_is_the_one_that_hip_python_loads():
    source = Path(hip().api.c_layer.__file__).with_name("cyhip.pyx").read_text("utf-8")
    loaded = dict(re.findall(r'__init_symbol\(&_(\w+)__funptr, *"(\w+)"', source))
    loaded |= {name: name for name in pxd.IN_HIP_EXT}
    assert {name: call.symbol for name, call in CALLS.items()} == {n: loaded.get(n) for n in CALLS}


def test_each_status_has_hips_number():
    numbers = {name: number for number, name in STATUSES.items()}
    numbers |= {alias: numbers[name] for alias, name in STATUS_ALIASES.items()}
    names = set(hip().api.type("hipError_t").enumerators) - {"hipSuccess", "hipErrorTbd"}
    assert numbers == {name: hip().constants[name] for name in names}


def changed(name, **parameters):
    """A real declaration with a mistake in it, and outside the table."""
    call = object.__new__(Call)
    vars(call).update(vars(CALLS[name]))
    call.parameters = {k: v for k, v in (call.parameters | parameters).items() if v}
    return call


def extent(**fields):
    return kinds.Struct("hipExtent", **fields)


@pytest.mark.parametrize("problems_in", [problems_in_hip, problems_in_cuda], ids=["hip", "cuda"])
@pytest.mark.parametrize(
    ("call", "message"),
    [
        (changed("hipMemcpy", kind=None), "takes 4 arguments, and 3 are declared"),
        (changed("hipMemcpy", size=kinds.Int), "size: is declared as Integer of 4 bytes"),
        (changed("hipMemcpy", src=kinds.Size), "src: is declared as Bytes of 8 bytes"),
        (changed("hipGetDevice", device=kinds.Int), "device: is declared as Integer"),
        (changed("hipGetDevice", device=kinds.Out(kinds.Float)), "device: is declared as Real"),
        (
            changed("hipMemcpy", kind=kinds.Enum("way", "hipMemcpy", {"default": 3})),
            "way default is 3, and .*MemcpyDefault is 4",
        ),
        (changed("hipMalloc3D", extent=extent(width=kinds.Size)), "is 8 bytes, not 24"),
        (
            changed(
                "hipMalloc3D", extent=extent(height=kinds.Size, width=kinds.Size, d=kinds.Size)
            ),
            "extent.height: is at 0, not 8",
        ),
    ],
)
def test_a_mistake_is_found(call, message, problems_in):
    assert re.search(message, "\n".join(problems_in(call)))


def test_a_constant_with_no_such_name_is_found():
    call = changed("hipMemcpy", kind=kinds.Enum("way", "hipMemcpy", {"any": 4}))
    assert re.search("there is no hipMemcpyany.*Perhaps .*hipMemcpyDefault", *problems_in_hip(call))
