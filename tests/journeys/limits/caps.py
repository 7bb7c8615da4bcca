"""Caps on a real process. Past either, the kernel refuses it memory or ends it, however busy the machine is.

As a program, it runs `casekeep` commands under the caps, each in a fork so that Django is imported only once.
"""

import json
import math
import os
import sys
import tempfile

import psutil

# Beyond what the process has used already.
MEMORY, CPU_SECONDS = 256 << 20, 4


def cap(process):
    spent = math.ceil(sum(process.cpu_times()[:2]))
    process.rlimit(psutil.RLIMIT_CORE, (0, 0))
    process.rlimit(psutil.RLIMIT_CPU, (spent + CPU_SECONDS, psutil.RLIM_INFINITY))
    if process.rlimit(psutil.RLIMIT_AS)[0] == psutil.RLIM_INFINITY:
        process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + MEMORY, psutil.RLIM_INFINITY))


def _run(arguments):
    from casekeep import cli

    with tempfile.TemporaryFile("w+") as said:
        if not (child := os.fork()):
            os.dup2(said.fileno(), 1), os.dup2(said.fileno(), 2)
            cap(psutil.Process())
            sys.argv = ["casekeep", *arguments]
            try:
                cli.main()
            except SystemExit as stop:
                print(stop.code, flush=True)
                os._exit(1)
            os._exit(0)
        _, status, used = os.wait4(child, 0)
        said.seek(0)
        return os.waitstatus_to_exitcode(status), said.read(2000), round(used.ru_utime + used.ru_stime, 1)


if __name__ == "__main__":
    import django
    from django.db.migrations.loader import MigrationLoader
    from django.urls import get_resolver

    django.setup()
    MigrationLoader(None), get_resolver().url_patterns
    json.dump({name: _run(arguments) for name, arguments in json.load(sys.stdin).items()}, sys.stdout)
