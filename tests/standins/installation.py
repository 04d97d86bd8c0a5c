"""Puts the stand-ins where VTune and MPSS would be."""

import shutil
from pathlib import Path

from tests.support.needs import need


class Installation:
    def __init__(self, folder, year):
        self.folder, self.state = folder, folder / "state"
        self.state.mkdir(parents=True)
        self.state.chmod(0o777)
        (self.state / "calls").touch()
        (self.state / "calls").chmod(0o666)
        self.set(year=str(year))
        shutil.copy(Path(__file__).with_name("tools.py"), folder)
        name = "vtune" if year >= 2020 else "amplxe-cl"
        tools = f"bin64/{name}", "bin64/sep", "bin64/k1om/micboot_install.sh", "sepdk/src/insmod-sep"
        for tool in *tools, "sepdk/src/build-driver", "system/micctrl", "system/service", "system/sudo":
            self._script(tool, f'exec /usr/bin/python3 -S {folder}/tools.py {self.state} {Path(tool).name} "$@"')
        need("/usr/bin/python3")
        self.init = f"export PATH={folder}/bin64:{folder}/system:$PATH"

    def add_itt(self):
        """Its header also makes a program that spins until some time sleep instead."""
        for folder in "include", "lib64":
            (self.folder / "sdk" / folder).mkdir(parents=True)
        (self.folder / "sdk/lib64/libittnotify.a").write_text("!<arch>\n")
        (self.folder / "sdk/include/ittnotify.h").write_text(
            "#include <unistd.h>\n#define clock_gettime(...) (usleep(30000), clock_gettime(__VA_ARGS__))\n"
            "#define __itt_domain void\n#define __itt_domain_create(name) 0\n"
            "#define __itt_task_begin(...)\n#define __itt_task_end(...)\n"
        )

    def add_launcher(self):
        """An mpirun of two ranks that opens no port."""
        self._script("system/mpirun", '[ "$1" = -n ] || exit\nshift 2\nPMI_RANK=0 "$@" &\nPMI_RANK=1 "$@"\nwait $!')

    def add_card(self, server):
        """`ssh mic0` then reaches it. Its root is a folder here."""
        self.card_root = server.folder / "root"
        self.card_config = server.config(self.folder / "ssh_config", "mic0")
        self._script("system/ssh", f'exec {need("ssh")} -F {self.card_config} "$@"')
        self.set(mic0="online", card_root=str(self.card_root))

    def set(self, **files):
        for name, text in files.items():
            (self.state / name.replace("_", "-")).write_text(text)

    def has(self, name):
        return (self.state / name).exists()

    def calls(self, start=""):
        return [line for line in (self.state / "calls").read_text().splitlines() if line.startswith(start)]

    def as_root(self):
        commands = (line.removeprefix("sudo -n ").split() for line in self.calls("sudo -n") if line != "sudo -n -l")
        return [" ".join([Path(program).name, *arguments]) for program, *arguments in commands]

    def _script(self, name, line):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\n{line}\n")
        path.chmod(0o755)
