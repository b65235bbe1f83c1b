"""Runs a command under a real seccomp filter, as a container would.

    python -m tests.support.seccomp CALL[:ERRNO],... -- COMMAND...

A listed call fails with its ERRNO, by default EPERM. With `0` it succeeds and does nothing.
"""

import ctypes
import errno
import os
import struct
import sys

from planrunner.host.linux.syscalls import NUMBERS

DOCKER_WITH_SYS_NICE = "move_pages"
DOCKER = "move_pages,mbind,set_mempolicy,get_mempolicy"

_LOAD_WORD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_FAIL_WITH_ERRNO, _ALLOW = 0x0005_0000, 0x7FFF_0000
_PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS, _SECCOMP_MODE_FILTER = 22, 38, 2


def filtered(rules, *command):
    """The arguments that run a command under these rules, from any folder."""
    return [sys.executable, __file__, rules, "--", *map(str, command)]


def install(rules):
    program = [(_LOAD_WORD, 0, 0, 0)]  # The call's number comes first in seccomp_data.
    for rule in rules.split(","):
        call, _, status = rule.partition(":")
        number = 0 if status == "0" else getattr(errno, status or "EPERM")
        program += [
            (_JUMP_IF_EQUAL, 0, 1, NUMBERS[call]),
            (_RETURN, 0, 0, _FAIL_WITH_ERRNO | number),
        ]
    program.append((_RETURN, 0, 0, _ALLOW))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *line) for line in program))
    header = ctypes.create_string_buffer(struct.pack("HP", len(program), ctypes.addressof(code)))
    _prctl(_PR_SET_NO_NEW_PRIVS, 1, 0)
    _prctl(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, ctypes.addressof(header))


def _prctl(*arguments):
    if ctypes.CDLL(None, use_errno=True).prctl(*map(ctypes.c_ulong, (*arguments, 0, 0))):
        raise OSError(ctypes.get_errno(), "cannot install a seccomp filter")


def main(arguments):
    if len(arguments) < 3 or arguments[1] != "--":
        sys.exit(__doc__)
    install(arguments[0])
    os.execvp(arguments[2], arguments[2:])


if __name__ == "__main__":
    main(sys.argv[1:])
