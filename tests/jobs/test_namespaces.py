"""The user's shell lines and our scripts share no names."""

import os
import re
import shutil
from pathlib import Path

import pytest

import pipeline
from tests.support.lab import Place
from tests.support.needs import need
from tests.support.places import at

SOURCE = "".join(file.read_text() for file in Path(pipeline.__file__).parent.rglob("*.sh"))
GENERATED = {"set_environment", "enter_case_dir", "enter_workdir", "exec_profiler", "exec_bare_program", "list_program"}
TOOLS = {"cat", "grep", "sleep", "awk", "mkfifo", "read", "printf", "kill", "wait", "cd", "echo"}
FUNCTIONS = sorted({*re.findall(r"^ *(\w+)\(\) ", SOURCE, re.MULTILINE), *GENERATED})
VARIABLES = sorted(set(re.findall(r"\bpp_\w+", SOURCE)))

shells = at("local", "dash", "busybox")


@pytest.fixture(scope="session")
def dash(commons):
    """A machine without bash."""
    folder = commons / "without-bash"
    folder.mkdir(exist_ok=True)
    for name in set(os.listdir("/usr/bin")) - {"bash", "sh"}:  # noqa: PTH208
        (folder / name).symlink_to(f"/usr/bin/{name}")
    (folder / "sh").symlink_to(need("dash"))
    return Place(environment={"PATH": str(folder)})


def hostile(lab):
    """Lines that take every name that we use, and leave the shell in a strange state."""
    lab.script("tools/grep", "exit 9")
    lab.script("tools/awk", "exit 9")
    names = " ".join([*FUNCTIONS, *TOOLS])
    lines = [f"{name}() {{ exit 9; }}" for name in names.split()]
    lines += [f'[ -z "${{BASH_VERSION-}}" ] || export -f {names}', *(f"export {name}=/mine" for name in VARIABLES)]
    lines += ["trap : INT TERM USR1", "set -euC", "IFS=p"]
    lines += ['[ -z "${BASH_VERSION-}" ] || shopt -s expand_aliases', "alias export=false set=false exit=false"]
    lab.write("hostile.sh", "\n".join(lines))
    return [f"PATH='{lab.folder}/tools'", "umask 027", "ulimit -n 200", "PLAIN=plain", f". '{lab.folder}/hostile.sh'"]


@shells
def test_init_may_take_every_name_of_ours(lab):
    lab.script("show", 'echo "$MODE $1 $PATH $(umask) $(ulimit -n)"')
    lab.experiment(
        init=hostile(lab),
        build='command echo "built $pp_dir" >|built',
        before='command echo "before $MODE $pp_status" >|hooks',
        after='command echo "after $PLAIN" >>hooks',
        command="./show $PLAIN",
        environment={"MODE": "fast"},
        timeout=60,
    )
    assert lab.do().statuses == ["ok"]
    assert (lab.result() / "runs/001-1/1/stdout").read_text() == f"fast plain {lab.folder}/tools 0027 200\n"
    assert lab.lines("built") + lab.lines("hooks") == ["built /mine", "before fast /mine", "after plain"]


def test_a_profile_is_right_after_such_an_init(lab):
    lab.compile("split.c")
    lab.experiment(profiler="perf", init=hostile(lab), command="./app 0.3")
    need("perf")
    assert "heavy" in [function["name"] for function in lab.do().runs[0]["functions"]]


@pytest.mark.parametrize("launch", ['"$@"', '(cd /; /usr/bin/env -i PATH=/usr/bin:/bin PMIX_RANK=$rank "$@")'])
def test_ranks_are_right_after_such_an_init(lab, launch):
    lab.script("launch", f"shift 2; for rank in 0 1; do export PMIX_RANK=$rank; {launch}; done")
    lab.experiment(
        init=hostile(lab),
        environment={"A": "$PLAIN"},
        command=[shutil.which("printenv"), "A", "PATH"],
        mpi={"ranks": 2, "launcher": "./launch"},
    )
    lab.do()
    assert (lab.result() / "runs/001-1/1/stdout").read_text() == f"plain\n{lab.folder}/tools\n" * 2


@shells
def test_shell_lines_see_what_init_defined_and_nothing_of_ours(lab):
    seen = f"for name in {' '.join(FUNCTIONS)}; do command -v $name || true; done; set | grep '^pp_' || true"
    lab.experiment(
        init=[f"look() {{ {{ echo $1 $OWN; {seen}; }} >>'{lab.folder}/seen'; }}", "OWN=own"],
        build="look build",
        before="look before",
        after="look after",
        command="true",
    )
    lab.do()
    assert [line for line in lab.lines("seen") if not line.startswith("/")] == ["build own", "before own", "after own"]


@shells
def test_an_exit_trap_of_init_comes_after_the_run(lab):
    order = f"'{lab.folder}/order'"
    lab.experiment(
        init=f'trap "echo end >>{order}" EXIT', command="sh -c 'echo run >>order'", after="echo after >>order"
    )
    lab.do()
    assert lab.lines("order")[-3:] == ["run", "after", "end"]


@shells
@pytest.mark.parametrize("phase", ["init", "before", "after"])
@pytest.mark.variant
def test_each_phase_has_its_timeout(lab, phase):
    in_a_run = "case $PERFPLAN_TREE in */measure/*) sleep 600 ;; esac"
    lab.experiment(command="true", timeout=1, **{phase: in_a_run})
    assert f"`{phase}` was still running after 1 s" in lab.do(status=1).output
    assert not lab.survivors()
