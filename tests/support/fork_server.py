"""Imports perfplan once, and forks a command for each request. Importing is most of what a short command costs."""

import gc
import importlib
import json
import os
import pkgutil
import signal
import socket
import sys

import pipeline
from pipeline.cli.program import main
from pipeline.reports.html import page
from pipeline.store.summary import Stored

LAZY_LIBRARIES = "charset_normalizer", "fabric", "filelock", "pycxxfilt", "regex", "rich.table", "zstandard"


def warm_up():
    modules = [module.name for module in pkgutil.walk_packages(pipeline.__path__, "pipeline.")]
    for name in *modules, *LAZY_LIBRARIES:
        importlib.import_module(name)
    build_models(Stored)
    page.template()
    # A collection in a child would touch, and so copy, every page.
    gc.freeze()


def build_models(base):
    for model in base.__subclasses__():
        model.model_rebuild()
        build_models(model)


def serve(requests):
    """Returns only in a process that has become a command."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        request, descriptors, *_ = socket.recv_fds(requests, 1 << 20, 3)
        if not request:
            sys.exit()
        if not os.fork():
            requests.close()
            return become_command(json.loads(request), *descriptors)
        for descriptor in descriptors:
            os.close(descriptor)


def become_command(request, stdout, stderr, news):
    """A parent stays behind, and writes the command's id and then its exit status to `news`."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if command := os.fork():
        os.close(stdout)
        os.close(stderr)
        os.write(news, b"%d\n" % command)
        os.write(news, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(command, 0)[1]))
        os._exit(0)
    os.dup2(stdout, 1)
    os.dup2(stderr, 2)
    for descriptor in stdout, stderr, news:
        os.close(descriptor)
    os.chdir(request["cwd"])
    os.umask(request["umask"])
    os.environ.clear()
    os.environ.update(request["environment"])
    sys.argv = request["arguments"]


if __name__ == "__main__":
    # A shell ignores these in what it starts in the background.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
    warm_up()
    serve(socket.socket(fileno=int(sys.argv[1])))
    sys.exit(main())
