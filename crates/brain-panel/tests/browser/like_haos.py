"""Runs a command as on Home Assistant OS for x86, whose kernel has no Landlock or fanotify.

It also gives loopback an address that is not a private one, to stand for the web.
"""

import ctypes
import errno
import fcntl
import os
import platform
import socket
import struct
import sys

SIOCSIFADDR, PR_SET_SECCOMP, FILTER = 0x8916, 22, 2
LOAD, IF_EQUAL, RETURN, FAIL, ALLOW = 0x20, 0x15, 0x06, 0x50000, 0x7FFF0000
LANDLOCK_CREATE_RULESET = 444
FANOTIFY_INIT = {"x86_64": 300, "aarch64": 262}[platform.machine()]

assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == []
address = struct.pack("16sH2x4s16x", b"lo:web", socket.AF_INET, socket.inet_aton("192.0.2.1"))
fcntl.ioctl(socket.socket(), SIOCSIFADDR, address)

steps = [(LOAD, 0, 0, 0)]
for call, error in [(LANDLOCK_CREATE_RULESET, errno.EOPNOTSUPP), (FANOTIFY_INIT, errno.ENOSYS)]:
    steps += [(IF_EQUAL, 0, 1, call), (RETURN, 0, 0, FAIL | error)]
steps.append((RETURN, 0, 0, ALLOW))
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
program = struct.pack("HP", len(steps), ctypes.addressof(code))
assert ctypes.CDLL(None).prctl(PR_SET_SECCOMP, ctypes.c_ulong(FILTER), program) == 0
os.execvp(sys.argv[1], sys.argv[1:])
