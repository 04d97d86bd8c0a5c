"""perfplan under CPython for Windows, in Wine.

Windows' own ssh.exe and ssh-keygen.exe can't be had. Stand-ins repeat what the real ones print here, which is all that
Fabric needs to reach a real server.
"""

import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath

import pipeline
from tests.support.emulation import need_part
from tests.support.lab import Place
from tests.support.needs import need

_MAIN = "import sys; del sys.argv[0]; from pipeline.cli.program import main; main()"


def on_windows(path):
    return str(PureWindowsPath("Z:/", path))


def _check_out(folder):
    """Our own files get CRLF too, as in a clone on Windows."""
    shutil.copytree(Path(pipeline.__file__).parent, folder / "pipeline", ignore=shutil.ignore_patterns("__pycache__"))
    for file in filter(Path.is_file, folder.rglob("*")):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))


def _replay_ssh(server, home, folder):
    config = server.config(home / "config", UserKnownHostsFile=f'"{home}/known_hosts"')
    questions = {
        "ssh": ["-F", config, "-T", "-G", "bench"],
        "ssh-keygen": ["-F", f"[127.0.0.1]:{server.port}", "-f", home / "known_hosts"],
    }
    for program, arguments in questions.items():
        shutil.copy(need_part("replay.exe"), folder / f"{program}.exe")
        answer = subprocess.check_output([need(program), *arguments]).replace(b" /", b" Z:/")
        (folder / f"{program}.exe.txt").write_bytes(answer)


@contextmanager
def windows_controller(folder, server):
    """A place whose experiments run on `server`."""
    (home := folder / "Users/Zoë Example").mkdir(parents=True)
    _check_out(folder / "clone")
    _replay_ssh(server, home, folder)
    environment = {
        "WINEPREFIX": str(need_part("wine")),
        "WINEDEBUG": "-all",
        "WINEPATH": on_windows(folder),
        "PYTHONPATH": on_windows(folder / "clone"),
        "PYTHONDONTWRITEBYTECODE": "",
        "LC_ALL": "C.UTF-8",
    }
    wine = ["env", *(f"{name}={value}" for name, value in environment.items())]
    # Wine's services would otherwise start with each command, and keep its output open.
    subprocess.run([*wine, need("wineserver"), "--persistent"], check=True)
    try:
        subprocess.run([*wine, need("wineboot")], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
        python = need("wine"), str(need_part("python/python.exe"))
        yield Place({"machine": "bench"}, prefix=[*wine, *python, "-c", _MAIN])
    finally:
        subprocess.run([*wine, need("wineserver"), "--kill"], check=True)
