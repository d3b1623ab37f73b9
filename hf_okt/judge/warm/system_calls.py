"""A seccomp filter under which a process can compute, read and print, and can change nothing that outlasts it."""

import ctypes
import errno
import os
import signal
import tempfile
from functools import cache

_ALLOWED = """
    read readv pread64 write writev lseek close close_range dup dup2 dup3 fcntl poll ppoll select pselect6
    stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink readlinkat getdents64 getcwd
    brk mmap munmap mremap mprotect madvise futex rseq arch_prctl set_tid_address set_robust_list execve exit exit_group
    rt_sigprocmask rt_sigreturn sigaltstack tgkill restart_syscall
    clock_gettime clock_getres gettimeofday time times nanosleep clock_nanosleep getrandom getrusage getrlimit
    getpid getppid gettid getuid geteuid getgid getegid uname sysinfo sched_getaffinity sched_yield
"""
# From seccomp.h.
_ALLOW, _TRAP, _FAIL_WITH = 0x7FFF0000, 0x00030000, 0x00050000
_NOT_EQUAL, _MASKED_EQUAL = 1, 7
_OPTIMISE, _AS_TREE = 8, 2


class _Condition(ctypes.Structure):
    _fields_ = (
        ("argument", ctypes.c_uint),
        ("comparison", ctypes.c_int),
        ("operand", ctypes.c_uint64),
        ("masked_value", ctypes.c_uint64),
    )


@cache
def traceless_filter() -> bytes | None:
    """The filter's BPF program, which answers any other call with SIGSYS. None where libseccomp cannot make it."""
    try:
        library = ctypes.CDLL("libseccomp.so.2")
    except OSError:
        return None
    library.seccomp_init.restype = ctypes.c_void_p
    context = ctypes.c_void_p(library.seccomp_init(_TRAP))
    library.seccomp_attr_set(context, _OPTIMISE, _AS_TREE)  # The kernel installs a tree sooner than a list.

    def add(action: int, call: str, condition: _Condition | None = None) -> None:
        """A call that this machine or library lacks gets no rule, and so stays forbidden."""
        number = library.seccomp_syscall_resolve_name(call.encode())
        if number >= 0:
            conditions = (1, ctypes.byref(condition)) if condition else (0, None)
            library.seccomp_rule_add_array(context, action, number, *conditions)

    for call in _ALLOWED.split():
        add(_ALLOW, call)
    writing = os.O_ACCMODE | os.O_CREAT | os.O_TRUNC
    add(_ALLOW, "open", _Condition(1, _MASKED_EQUAL, writing, 0))
    add(_ALLOW, "openat", _Condition(2, _MASKED_EQUAL, writing, 0))
    add(_ALLOW, "prlimit64", _Condition(0, _MASKED_EQUAL, 2**64 - 1, 0))  # Process 0 is the caller.
    add(_ALLOW, "rt_sigaction", _Condition(0, _NOT_EQUAL, signal.SIGSYS))  # Some runtimes would catch it, and go on.
    add(_FAIL_WITH | errno.ENOTTY, "ioctl")  # Runtimes ask whether their streams are terminals.
    with tempfile.TemporaryFile() as file:
        failed = library.seccomp_export_bpf(context, file.fileno())
        library.seccomp_release(context)
        file.seek(0)
        return None if failed else file.read()
