"""What can go wrong on the machine itself."""

import io
import os
import re
import tarfile

import pytest

from pipeline.errors import PerfplanError
from pipeline.jobs.transfer import extract
from tests.support.lab import wait_until
from tests.support.needs import need
from tests.support.places import alone, at, variant
from tests.support.servers import openssh_server


@pytest.fixture
def small_disk(lab, config):
    with openssh_server(lab.root / "sshd", prepare=f"mount -t tmpfs -o size=2m tmpfs '{lab.scratch}'") as server:
        yield server.config(config)


def test_a_disk_that_fills_up_while_staging(lab, small_disk):
    (lab.folder / "large").write_bytes(bytes(8 << 20))
    lab.experiment(files=["large"], command="true")
    assert "disk is full" in lab.do(status=1).output


@pytest.mark.parametrize("client", ["fabric", variant("openssh")])
def test_a_disk_that_fills_up_while_measuring(lab, small_disk):
    lab.script("work", f"echo $1 >>runs; [ $1 != 2 ] || [ -e freed ] || cat /dev/zero >'{lab.scratch}/ballast'; true")
    lab.experiment(command="./work ${{ n }}", matrix={"n": [1, 2, 3]})
    assert "is full" in lab.do(status=1).output
    assert "is full" in lab.do("check", status=1).output

    lab.experiment("free.yaml", command=["rm", f"{lab.scratch}/ballast"], scratch=str(lab.folder))
    lab.do(path="free.yaml")
    lab.write("freed", "")
    outcome = lab.do()
    assert (outcome.result, outcome.statuses, lab.lines("runs").count("1")) == ("001", ["ok"] * 3, 1)


@at("fabric")
def test_an_unwritable_scratch_folder(lab):
    lab.experiment(command="true", scratch="/proc/perfplan")
    assert "scratch folder is not writable: /proc" in lab.do(status=1).output


@at("fabric")
def test_a_reboot_is_told_from_a_live_job_even_if_its_pid_is_in_use(lab):
    lab.script("work", "touch up; until [ -e go ]; do sleep 0.05; done")
    lab.experiment(command="./work")
    lab.do("run", "--detach")
    wait_until((lab.folder / "up").exists)
    lab.job().kill()
    wait_until(lambda: not lab.processes())
    assert lab.do("status").document["jobs"] == {"bench": "killed"}

    # As after a reboot that gave the job's pid, at the same tick, to this process.
    [runner] = lab.scratch.rglob("runner")
    with open("/proc/self/stat") as stat:  # noqa: PTH123
        runner.write_text(f"{os.getpid()}:{stat.read().rpartition(') ')[2].split()[19]}:an-earlier-boot\n")
    assert lab.do("status").document["jobs"] == {"bench": "rebooted"}
    assert lab.do("stop").document == {"stopped": []}

    rebooted = runner.read_text()
    runner.write_text(f"{rebooted.strip()} login2\n")
    assert "The job was started on login2" in lab.do("fetch", status=1).output
    runner.write_text(rebooted)
    lab.write("go", "")
    assert lab.do().statuses == ["ok"]


@at("fabric")
@alone
def test_py_spy_is_lent_to_a_machine_without_one(lab):
    lab.program("split.py")
    lab.experiment(profiler="auto", command="python3 split.py 0.5")
    first, second = lab.do(), lab.do()
    assert first.runs[0]["functions"][0]["name"] == "leaf"
    assert ("py-spy sent" in first.output, "py-spy sent" in second.output) == (True, False)


@at("fabric")
def test_data_damaged_on_the_machine_is_measured_again_and_a_damaged_copy_is_named(lab):
    lab.experiment(command="echo true words")
    for step in "collect", "resolve":
        lab.do(step)
    [stdout] = lab.scratch.rglob("stdout")
    stdout.write_text("fake words\n")
    assert lab.do("fetch", status=1).codes == ["unreadable"]
    assert lab.do().runs[0]["attempt"] == 2

    (lab.result() / "runs/001-1/2/stdout").write_text("")
    summary = (lab.result() / "summary.json").read_text()
    for task in "fetch", "report":
        assert "001-1/2/stdout" in lab.do(task, "--redo", status=1).output
    (lab.result() / "runs/001-1/2/run.json").write_text("{")
    outcome = lab.do()
    assert (outcome.result, "run.json is damaged" in outcome.output) == ("002", True)
    assert (lab.result() / "summary.json").read_text() == summary


def test_the_machines_copy_goes_only_when_ours_is_on_the_disk(lab):
    lab.experiment(command="echo words")
    for step in "collect", "resolve":
        lab.do(step)
    lab.place.prefix = [need("strace"), "-f", "-y", "-o", lab.root / "calls", "-e", "trace=fsync,unlinkat"]
    lab.do("fetch")
    calls = (lab.root / "calls").read_text().splitlines()
    first_removal = next(place for place, call in enumerate(calls) if "unlinkat" in call and '"stdout"' in call)
    flushed = {path for call in calls[:first_removal] for path in re.findall(r"fsync\(\d+<(.*?)>", call)}
    assert flushed >= set(map(str, [lab.result(), *lab.result().glob("runs/**/*")]))


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("001-1/1/../../../escaped", tarfile.REGTYPE),
        ("/escaped", tarfile.REGTYPE),
        ("002-1/1/stdout", tarfile.REGTYPE),
        ("001-1/1/raw", tarfile.SYMTYPE),
        ("001-1/1/stdout", tarfile.LNKTYPE),
    ],
)
def test_an_archive_cannot_write_outside_its_runs(tmp_path, name, kind):
    member, stream = tarfile.TarInfo(name), io.BytesIO()
    member.type, member.linkname = kind, str(tmp_path)
    with tarfile.open(fileobj=stream, mode="w") as archive:
        archive.addfile(member)
    with pytest.raises(PerfplanError, match="no file of these runs"):
        extract(io.BytesIO(stream.getvalue()), {"001-1/1"}, tmp_path / "result" / "incoming")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("client", ["fabric"])
def test_a_server_that_allows_one_session_at_a_time(lab, config):
    with openssh_server(lab.root / "sshd", settings=["MaxSessions 1"]) as server:
        server.config(config)
        lab.experiment(command="true")
        assert lab.do().statuses == ["ok"]
