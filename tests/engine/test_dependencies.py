"""Runs stay together only while nothing that they could depend on has changed, and nothing else parts them."""

import os
import random
import subprocess
import sys
import zipfile

import pytest
from pydantic import create_model

from pipeline.experiment.case import Settings
from pipeline.store.record import PlannedCase
from tests.support.lab import FILE, PERFPLAN, wait_until
from tests.support.needs import need
from tests.support.places import everywhere, variant

MATRIX = {"n": [1, 2]}
VERSION = {"version": r"version: (\d+)"}


def versions(outcome):
    return [run["metrics"].get("version") for run in outcome.runs]


@pytest.fixture
def half_done(lab):
    """A program that reads a file which the experiment never names, with its first case measured."""
    lab.script("app", 'echo "$1" >>log; echo "$1" >"out-$1"; cat settings/*')
    lab.write("settings/a.ini", "version: 1\n")
    lab.write("README.md", "Old.\n")
    lab.write("out-1", "by hand\n")
    lab.experiment(command="./app ${{ n }}", matrix=MATRIX, metrics=VERSION)
    lab.do("run", "--only", "n=1")


@everywhere
def test_a_file_that_nothing_names_starts_the_next_result(lab, half_done):
    lab.write("settings/a.ini", "version: 2\n")
    outcome = lab.do()
    assert (outcome.result, versions(outcome)) == ("002", [2, 2])
    assert f"Changed since results/trial/001: {lab.folder}/settings/a.ini\n" in outcome.output


@pytest.mark.parametrize("option", [[], ["--reuse"]])
def test_a_new_or_deleted_file_counts_too(lab, half_done, option):
    lab.write("settings/b.ini", "version: 2\n")
    assert versions(lab.do("run", "--only", "n=1", *option)) == [2, None]
    (lab.folder / "settings/b.ini").unlink()
    assert versions(lab.do("run", *option)) == [1, 1]


@everywhere
def test_outputs_documents_caches_and_other_experiments_cost_no_resume(lab, half_done):
    lab.script("other.sh", "echo made >other.out")
    lab.experiment("other.yaml", command="./other.sh", build="echo built >other.o")
    lab.do(path="other.yaml")
    for name in "README.md", "docs/guide.txt", ".app.swp", "log", ".cache/CACHEDIR.TAG", ".cache/entry":
        lab.write(name, "New.\n")
    lab.write("settings/a.ini", "version: 1\n")
    outcome = lab.do()
    assert (outcome.result, lab.lines("log")) == ("001", ["New.", "2"]), outcome.output


def test_a_document_that_the_runs_read_is_an_input(lab):
    lab.write("corpus.md", "version: 1\n")
    lab.script("app", "cat *.md")
    lab.experiment(command="./app ${{ n }}", matrix=MATRIX, metrics=VERSION)
    lab.do("run", "--only", "n=1")
    lab.write("corpus.md", "version: 2\n")
    assert versions(lab.do()) == [2, 2]


def test_the_controllers_own_log_costs_no_resume(lab):
    lab.experiment(command="echo ${{ n }}", matrix={"n": [1, 2, 3]})
    script = f"{PERFPLAN} run {FILE} --only n=1 >a.txt; {PERFPLAN} run {FILE} --only n=2 | tee b.txt"
    subprocess.run(script, shell=True, cwd=lab.folder, env=lab.environment, check=True, capture_output=True)
    assert lab.do().result == "001"


@pytest.mark.parametrize("hook", [variant({}), {"before": "true"}, variant({"after": "true"})])
def test_an_edit_to_a_module_is_seen_with_any_hook(lab, hook):
    lab.write("main.py", "import work")
    lab.write("work.py", "print('version: 1')")
    lab.experiment(command=[sys.executable, "main.py", "${{ n }}"], matrix=MATRIX, metrics=VERSION, **hook)
    lab.do("run", "--only", "n=1")
    lab.write("work.py", "print('version: 22')")
    assert versions(lab.do()) == [22, 22]
    lab.write("work.py", "print('version: 333')")
    assert versions(lab.do("run", "--reuse")) == [333, 333]


@pytest.mark.parametrize("first", ["run", "stage"])
def test_a_source_that_the_build_reads_is_built_again(lab, first):
    lab.write("src/app.c", "int main() { return 1; }")
    lab.experiment(build=f"{need('cc')} -o app src/*.c", command="./app")
    lab.do(first, status=None)
    lab.write("src/app.c", "int main() { return 0; }")
    assert (lab.do().result, lab.do("run", "--reuse").runs[0]["reused_from"]) == ("002", "002")


def test_the_project_is_the_repository_around_the_starting_folder(lab):
    (lab.folder / ".git").mkdir()
    lab.write("lib/version", "version: 1")
    lab.script("bench/app", "cd .. && cat lib/*")
    lab.experiment(command="./app ${{ n }}", workdir=str(lab.folder / "bench"), matrix=MATRIX, metrics=VERSION)
    lab.do("run", "--only", "n=1")
    lab.write("lib/version", "version: 2")
    assert versions(lab.do()) == [2, 2]


def test_a_file_that_init_sources_counts(lab):
    (lab.root / "env.sh").write_text("export LEVEL=1")
    lab.write("app", "#!/bin/sh\necho version: $LEVEL", 0o777)
    lab.experiment(init=f". {lab.root}/env.sh", files="app", command="./app ${{ n }}", matrix=MATRIX, metrics=VERSION)
    lab.do("run", "--only", "n=1")
    (lab.root / "env.sh").write_text("export LEVEL=2")
    assert versions(lab.do()) == [2, 2]


def test_builds_that_give_one_program_are_a_finding(lab):
    lab.script("src/app", "true")
    lab.experiment(files="src", build="test -e src/app || cc -O${{ n }} src/app.c", command="src/app", matrix=MATRIX)
    assert lab.do().codes == ["same-program"] * 2
    lab.experiment(files="src", build="echo : ${{ n }} >>src/app", command="src/app", matrix=MATRIX)
    assert lab.do().codes == []


@pytest.mark.parametrize(
    ("name", "is_change"), [("OMP_NUM_THREADS", True), ("OWN_SIZE", True), ("WINDOWID", False), ("GH_TOKEN", False)]
)
def test_an_inherited_variable_counts_if_it_affects_performance_or_the_project_reads_it(lab, name, is_change):
    lab.script("app", 'echo "$OWN_SIZE"')
    lab.experiment(command="./app ${{ n }}", matrix=MATRIX)
    lab.do("run", "--only", "n=1")
    lab.environment[name] = "8"
    outcome = lab.do()
    assert (outcome.result, f"${name}" in outcome.output) == ("002" if is_change else "001", is_change)


def test_another_host_name_starts_the_next_result(lab, half_done):
    script = 'hostname elsewhere && exec "$@"'
    lab.place.prefix = [need("unshare"), "--user", "--map-root-user", "--uts", "sh", "-c", script, "sh"]
    outcome = lab.do()
    assert outcome.result == "002"
    assert f"the machine's hostname ({os.uname().nodename}, now elsewhere)" in outcome.output


def install(environment, version):
    wheel = environment.parent / f"measured-{version}-py3-none-any.whl"
    info = f"measured-{version}.dist-info"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("measured/__init__.py", f"print('version: {version}')")
        archive.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: measured\nVersion: {version}\n")
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{info}/RECORD", "")
    pip = [sys.executable, "-m", "pip", "--python", environment / "bin/python", "install", "--no-index", wheel]
    subprocess.run(pip, check=True, capture_output=True)


def test_another_version_of_a_package_is_measured_again_and_both_are_named(lab):
    environment = lab.root / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    install(environment, 1)
    lab.script("bench", "exec python -c 'import measured'")
    lab.experiment(command="./bench", environment={"PATH": f"{environment}/bin:$PATH"}, metrics=VERSION)
    lab.do()
    install(environment, 2)
    outcome = lab.do("run", "--reuse")
    assert versions(outcome) == [2]
    assert "the package measured (1, now 2)" in outcome.output
    differences = outcome.document["comparison"]["previous"]["cases"][0]["differences"]
    assert differences == [{"kind": "package", "name": "measured", "old": "1", "new": "2"}]
    next(environment.glob("lib/*/site-packages/measured/__init__.py")).write_text("print('version: 333')")
    assert versions(lab.do("run", "--reuse")) == [333]


def test_an_unnamed_file_that_is_edited_in_mid_job_makes_the_earlier_runs_invalid(lab):
    lab.write("level", "version: 1")
    lab.script("app", "cat l*; [ $1 != 2 ] || { touch up; until [ -e go ]; do sleep 0.05; done; }")
    lab.experiment(command="./app ${{ n }}", matrix={"n": [1, 2, 3]}, metrics=VERSION)
    controller = lab.start()
    wait_until((lab.folder / "up").exists)
    lab.write("level", "version: 2")
    lab.write("go", "")
    assert lab.finish(controller, status=1).statuses == ["invalid", "invalid", "ok"]
    assert versions(lab.do()) == [2, 2, 2]


def test_saving_a_file_unchanged_in_mid_job_is_no_edit(lab):
    lab.write("level", "version: 1")
    lab.script("app", "cat l*; [ $1 != 1 ] || { touch up; until [ -e go ]; do sleep 0.05; done; }")
    lab.experiment(command="./app ${{ n }}", matrix=MATRIX)
    controller = lab.start()
    wait_until((lab.folder / "up").exists)
    lab.write("level", "version: 1")
    lab.write("go", "")
    assert lab.finish(controller).statuses == ["ok", "ok"]


def test_a_file_that_the_program_writes_is_output_whatever_its_name(lab):
    lab.write("out.js", "by hand")
    lab.script("bundle", 'echo "$2" >"$1"')
    lab.experiment(command="./bundle out.js ${{ n }}", matrix=MATRIX, repeat=2)
    assert lab.do().statuses == ["ok"] * 4
    assert all(run["reused_from"] for run in lab.do("run", "--reuse").runs)


def test_what_an_interrupted_run_wrote_costs_no_resume(lab):
    lab.script("app", 'echo begun >"out-$1"; [ $1 = 1 ] || until [ -e go ]; do sleep 0.05; done')
    lab.experiment(command="./app ${{ n }}", matrix=MATRIX)
    lab.do("run", "--detach")
    wait_until((lab.folder / "out-2").exists)
    lab.do("stop")
    lab.write("go", "")
    assert lab.do().result == "001"


def test_a_live_job_is_attached_to_whatever_has_changed(lab):
    lab.script("app", "touch up; until [ -e go ]; do sleep 0.05; done")
    lab.write("data", "old")
    lab.experiment(command="./app ${{ n }}", matrix=MATRIX)
    lab.do("run", "--detach", "--only", "n=1")
    wait_until((lab.folder / "up").exists)
    lab.environment["OMP_NUM_THREADS"] = "3"
    controller = lab.start()
    assert any("attaching" in line for line in controller.stderr)
    lab.write("go", "")
    outcome = lab.finish(controller)
    assert (outcome.result, outcome.statuses) == ("001", ["ok", "pending"])


@pytest.mark.parametrize("too_late", [False, True])
def test_the_user_can_overrule_a_doubt_even_after_the_next_result_began(lab, half_done, too_late):
    lab.write("plot.py", "print()")
    if too_late:
        assert "--assume-unchanged" in lab.do("run", "--only", "n=2").output
    outcome = lab.do("run", "--assume-unchanged")
    assert (outcome.statuses, lab.lines("log")) == (["ok", "ok"], ["1", "2"])
    assert str(lab.folder / "plot.py") in outcome.document["provenance"]["assumed_unchanged"]


def test_a_mended_pattern_applies_to_the_runs_that_are_done(lab, half_done):
    lab.experiment(command="./app ${{ n }}", matrix=MATRIX, metrics={"version": r"sion: (\d)", "v": r"n: (\d)"})
    outcome = lab.do()
    assert (outcome.result, [run["metrics"] for run in outcome.runs]) == ("001", [{"version": 1, "v": 1}] * 2)


def test_a_new_key_with_a_default_changes_no_case():
    later = create_model("Later", __base__=Settings, region=(str, ""))
    planned = create_model("Planned", __base__=PlannedCase, settings=(later, ...))
    case = {"params": {}, "number": 1, "contents": {}, "work": None, "settings": {"command": ("app",)}}
    assert planned(**case).key == PlannedCase(**case).key
    assert planned(**case | {"settings": {"command": ("app",), "region": "solver"}}).key != PlannedCase(**case).key


@pytest.mark.parametrize("seed", [0, variant(1), variant(2), variant(3)])
def test_no_result_mixes_versions_and_none_is_abandoned_for_nothing(lab, seed):
    choose = random.Random(seed)
    hooks = [{}, {"before": "date +%N >prepared"}, {"after": "echo done >>finished"}, {"build": "cp main.sh built.sh"}]
    failing = lab.root / "failing"
    files = dict.fromkeys(["main.sh", "lib/hot.sh", "lib/data.txt"], 0)
    # The failure comes from outside the project, as one of the machine would.
    start = f'echo ran >>"log-$1"; ! ls {lab.root} | grep -q failing || [ $1 != 2 ] || exit 1; . lib/*.sh'
    texts = {
        "main.sh": start + '; echo "version: $((A * 100 + $(cat lib/*.txt) * 10 + {}))"',
        "lib/hot.sh": "A={}",
        "lib/data.txt": "{}",
    }
    for name in files:
        lab.write(name, texts[name].replace("{}", "0"))
    program = "built.sh" if "build" in hooks[seed] else "main.sh"
    lab.experiment(command=f"sh {program} ${{{{ n }}}}", matrix={"n": [1, 2, 3]}, metrics=VERSION, **hooks[seed])
    last, measured = None, None
    for _ in range(14):
        if choose.random() < 0.4:
            name = choose.choice(list(files))
            files[name] = choose.randrange(3)
            lab.write(name, texts[name].replace("{}", str(files[name])))
        lab.write("README.md", str(choose.random()))
        failing.touch() if choose.random() < 0.3 else failing.unlink(missing_ok=True)
        options = choose.choice([[], ["--reuse"], *(["--only", f"n={n}"] for n in (1, 2, 3))])
        outcome = lab.do("run", *options, status=None)
        current = files["lib/hot.sh"] * 100 + files["lib/data.txt"] * 10 + files["main.sh"]
        assert {run["metrics"]["version"] for run in outcome.runs if run["status"] == "ok"} <= {current}
        if measured == current:
            done = {run["name"] for run in last.runs if run["status"] == "ok"}
            picked = {
                run["name"] for run in last.runs if options[:1] != ["--only"] or options[1][-1] == run["params"]["n"]
            }
            if options == ["--reuse"]:
                assert {run["name"] for run in outcome.runs if run["reused_from"]} == done, outcome.output
            elif picked - done:
                assert outcome.result == last.result, outcome.output
        last, measured = outcome, current


def test_identical_sources_are_not_said_to_differ(lab):
    lab.write("main.py", "import os, sys\n__import__(os.listdir(sys.argv[1])[0]).spin()")
    for name in "one", "two":
        lab.write(f"{name}.py", "import time\ndef spin():\n    while time.process_time() < 0.5: pass")
    # Which module has samples depends on a name outside the project, as it might on chance.
    (lab.root / "choice").mkdir()
    lab.experiment(command=[sys.executable, "main.py", str(lab.root / "choice")], profiler="py-spy")
    (lab.root / "choice/one").touch()
    lab.do()
    (lab.root / "choice/one").rename(lab.root / "choice/two")
    outcome = lab.do()
    assert str(lab.folder / "two.py") in outcome.runs[0]["inputs"]
    assert outcome.document["comparison"]["previous"]["cases"][0]["differences"] == []
