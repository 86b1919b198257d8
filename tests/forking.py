"""Runs the command line in a process forked from a warm one, which spares each call its imports."""

import multiprocessing
import os
import sys
import tempfile
from pathlib import Path
from subprocess import CompletedProcess

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["advisor.server.preload"])


def _main(arguments, folder, environment, outputs):
    for stream, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), stream)
    os.chdir(folder)
    os.environ.update(environment)
    sys.argv[1:] = arguments
    from advisor.cli import main

    main()


def forked_command(arguments, folder):
    with tempfile.TemporaryDirectory() as scratch:
        outputs = Path(scratch, "out"), Path(scratch, "err")
        (process := _CONTEXT.Process(target=_main, args=(arguments, folder, dict(os.environ), outputs))).start()
        process.join()
        return CompletedProcess(arguments, process.exitcode, *(each.read_text() for each in outputs))
