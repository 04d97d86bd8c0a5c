"""The forms that profilers' command lines have in job scripts."""

import json
from pathlib import Path

import pytest
import yaml

from pipeline.commands.init.translation import translate
from pipeline.commands.init.writing import start_repository
from pipeline.errors import ExperimentError, UsageError
from pipeline.experiment.blanks import BLANK
from pipeline.plan.plan import load_experiment

VTUNE = "vtune -collect hotspots"
HOTSPOTS = {"profiler": "vtune", "analysis": "hotspots", "command": ["./app"]}
COUNTERS = {"profiler": "perf", "analysis": "counters", "command": ["./app"]}


@pytest.fixture
def init(tmp_path, monkeypatch):
    """Gives the written keys, with _ for each blank, and the notes."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("pipeline.plan.schema.experiment_schema", dict)

    def start(line):
        started = start_repository(line)
        text = started.experiment.read_text(encoding="utf-8")
        assert len(started.blanks) == len(BLANK.findall(text))
        return yaml.safe_load(BLANK.sub("_", text)), "\n".join(started.notes)

    return start


def changed(base, changes):
    return {key: value for key, value in (base | yaml.safe_load(f"{{{changes}}}")).items() if value is not None}


@pytest.mark.parametrize(
    ("line", "changes", "said"),
    [
        # Launchers
        (f"srun {VTUNE} ./app", "mpi: {ranks: _, launcher: srun}", ""),
        (f"mpiexec -ppn 4 {VTUNE} -- ./app", "mpi: {ranks: _, launcher: mpiexec, args: [-ppn, 4]}", ""),
        (f"mpirun -np $NP {VTUNE} ./app", "mpi: {ranks: _, launcher: mpirun}", ""),
        (f"mpirun -n $((2 * N)) {VTUNE} ./app", "mpi: {ranks: _, launcher: mpirun}", ""),
        (f"srun -n${{N}} -c4 --odd {VTUNE} ./app", "mpi: {ranks: _, launcher: srun, args: [-c4, --odd]}", ""),
        (f"mpirun $MORE -np 2 {VTUNE} ./app", "mpi: {ranks: 2, launcher: mpirun, args: [_]}", ""),
        (f"$LAUNCH -np 2 {VTUNE} ./app", "mpi: {ranks: 2, launcher: _}", ""),
        (f"aprun -n 6 -d 2 {VTUNE} ./app", "mpi: {ranks: 6, launcher: aprun, args: [-d, 2]}", "Check that aprun"),
        (f"{VTUNE} -- srun -N2 -u ./app", "mpi: {ranks: _, launcher: srun, args: [-N2, -u]}", ""),
        (f"{VTUNE} mpirun -n 1 ./app : -n 3 ./b", "command: [./app, _], mpi: {ranks: 1, launcher: mpirun}", ""),
        (f"srun -n 2 sh -c '{VTUNE} -r r$RANK ./app'", "mpi: {ranks: 2, launcher: srun}", "-r r${RANK}"),
        (
            f'time mpirun -gtool "{VTUNE} -r out:0,2=exclusive" -n 4 ./app',
            "mpi: {ranks: 4, launcher: mpirun, profile: '0,2'}",
            "=exclusive",
        ),
        # Prefixes
        (f"timeout 400 {VTUNE} ./app", "timeout: 400", "timeout 400"),
        (f"timeout -s INT 2m {VTUNE} ./app", "duration: 2m", "became `duration`"),
        ("$VTUNE -collect hotspots ./app", "", "Left out `${VTUNE}`"),
        ("sudo -u me ${TOOL:-x} -collect hotspots ./app", "", "Left out `sudo -u me`"),
        (f"/sw/vt/bin64/{VTUNE} ./app", """init: ['export PATH=/sw/vt/bin64:"$PATH"']""", "/sw/vt/bin64/vtune"),
        (f"/usr/bin/{VTUNE} ./app", "", "Left out `/usr/bin/vtune`"),
        (f"../bin/{VTUNE} ./app", "", "Left out `../bin/vtune`"),
        (f"/usr/bin/time -o t env A=1 B= {VTUNE} ./app", "environment: {A: 1, B: ''}", "/usr/bin/time -o t"),
        (f"numactl -m 1 {VTUNE} ./app", "command: [numactl, -m, 1, ./app]", "numactl -m 1"),
        (f"./pin.sh 3 {VTUNE} ./app", "command: [_, ./app]", ""),
        (f'ssh -i key me@bench "cd w; {VTUNE} ./app"', "machine: me@bench, workdir: w", "Left out `-i key`"),
        (f"uvx {VTUNE} ./app", "", "Left out `uvx`"),
        # Attaching
        (f"{VTUNE} -target-pid 77", "command: null, attach: 77, duration: _", ""),
        (f"{VTUNE} -target-pid $PID -d unlimited &", "command: null, attach: _, duration: _", "`&`"),
        (f"timeout 9 {VTUNE} -target-pid $(pidof redis)", "command: null, attach: redis, duration: 9", ""),
        ("vtune -collect memory-access", "command: null, analysis: memory-access, attach: system, duration: _", "all"),
        (VTUNE, "command: [_]", ""),
        # The shell
        (f"{VTUNE} ./app <in 2> err >>out", "stdin: in", "2>err >>out"),
        (f"{VTUNE} ./app 2>&1 | tee log", "", "2>&1 | tee log"),
        (f"cat in | {VTUNE} ./app", "stdin: in", ""),
        (f"zcat in.gz | {VTUNE} ./app", "stdin: _", ""),
        (f"{VTUNE} \\\r\n  -q \\ \n  -- ./a\\\npp", "", "-q"),
        (f"{VTUNE} ./app *.in '*' $1 `id` <size> {{n}} $ARGS", "command: [./app, _, '*', _, _, _, _, _]", ""),
        (f"""{VTUNE} ./app "$A"b '$C' "\\$D;" ''""", "command: [./app, '${A}b', $$C, $$D;, '']", "Set $A in"),
        (f"out=$({VTUNE} ./app)", "", ""),
        ('export RUN="$VTUNE -c memory-access --"', "analysis: memory-access, command: [_]", ""),
        (f"bash -c '{VTUNE} ./app $1' bash 7", "command: [./app, _]", "Left out `bash 7`"),
        (
            f"#SBATCH -N 2\nmodule load vtune\ncd run && rm -r old\n{VTUNE} -app-working-dir a ./app",
            "init: [module load vtune], workdir: run/a",
            "Left out `rm -r old`",
        ),
        (f"for n in 1 2; do {VTUNE} ./app; vtune -report summary; done", "", "Left out `vtune -report summary`"),
        # Options
        (f"{VTUNE} -discard-raw-data ./app", "", "Left out `-discard-raw-data`"),
        (f"{VTUNE} -resume-after 0 -duration 5 ./app", "duration: 5", "-resume-after 0"),
        (f"{VTUNE} -start-paused -resume-after 10 -d 30 ./app", "delay: 10, duration: 20", ""),
        (f"{VTUNE} --resume-after 3000 --duration 8 ./app", "delay: 3000ms, duration: 5", "milliseconds"),
        (f"{VTUNE} -resume-after 3000 ./app", "delay: _", ""),
        (f"{VTUNE} -resume-after $WAIT -d 30 ./app", "delay: _, duration: _", ""),
        ("vtune -c threading -c hotspots ./app --only=a.*", "command: [./app, --only=a.*]", "Left out `-c threading`"),
        (
            "vtune -c $TYPE -k sampling-mode=$MODE -k $MORE ./app",
            "analysis: _, knobs: {sampling-mode: _}, profiler-args: [-knob=_]",
            "",
        ),
        ("vtune \N{EN DASH}collect hotspot -result out ./app", "", "short for hotspots"),
        (f"{VTUNE} $X --start-paused ./app", "profiler-args: [-start-paused, _]", ""),
        (f"{VTUNE} $APP --format x", "command: [$APP, --format, x]", "taken as the program"),
        (f"{VTUNE} -odd 3 -no-such -other ./app", "profiler-args: [-odd=3, -no-such, _]", ""),
    ],
)
def test_vtune(init, line, changes, said):
    keys, notes = init(line)
    assert keys == changed(HOTSPOTS, changes)
    assert said in notes


@pytest.mark.parametrize(
    ("line", "changes", "said"),
    [
        ("perf stat -a -C 2 -I 100 -x, ./app", "", "Left out `-a -C 2`"),
        (
            "perf stat -e $EVENTS -r $N --pre 'sync; sync' ./app",
            "knobs: {event: _}, repeat: _, before: [sync; sync]",
            "",
        ),
        ("perf stat -C 0 sleep 5", "command: null, attach: system, duration: 5, profiler-args: [--cpu=0]", ""),
        ("perf stat -p 1,2 ./client", "command: null, attach: _, duration: _", "Left out `./client`"),
        ("perf stat -t 7 sleep $T", "command: null, attach: _, duration: _", ""),
        (
            "$PERF record -g -c 1000 -Se -z3 -e cycles,cpu/event=1,umask=2/ ./app",
            "analysis: null, knobs: {event: '${{ event }}', call-graph: fp}, profiler-args: [--snapshot=e],"
            "matrix: {event: [cycles, 'cpu/event=1,umask=2/']}",
            "Left out `-c 1000`",
        ),
        ("perf record -F max ./app", "analysis: null, knobs: {call-graph: none, sampling-interval: _}", "CPU clock"),
        (
            "uv run py-spy record -r 5000 -- python a.py",
            "profiler: py-spy, analysis: null, knobs: {sampling-interval: 1}, command: [uv, run, python, a.py]",
            "lowered to 1000",
        ),
        ("py-spy top --pid 12", "profiler: py-spy, analysis: null, command: null, attach: 12, duration: _", ""),
    ],
)
def test_perf_and_py_spy(init, line, changes, said):
    keys, notes = init(line)
    assert keys == changed(COUNTERS, changes)
    assert said in notes


@pytest.mark.parametrize(
    ("program", "name"), [("${app_path}", "app_path"), ("$BIN/a.out", "a"), ("$1", "experiment"), ("./$A-$B", "A-B")]
)
def test_the_file_is_named_after_the_program(init, program, name):
    init(f"numactl -l {VTUNE} -- {program}")
    assert Path(f"{name}.yaml").exists()


@pytest.mark.parametrize(
    "line", ["", "./app", "$CC -c a.c", "vtune -report summary", "perf report", "perf record 'a", "perf record ./a >"]
)
def test_a_line_that_collects_nothing_is_refused(init, line):
    with pytest.raises(UsageError, match="--from"):
        init(line)
    assert not list(Path().iterdir())


def test_a_knob_that_resembles_another_is_kept_as_typed():
    _, draft = translate("vtune -collect gpu-hotspots -knob gpu-profiling-mode=source-analysis ./app")
    assert draft.keys["knobs"] == {"gpu-profiling-mode": "source-analysis"}


def test_notes_stay_comments_and_hold_no_secret(init):
    keys, notes = init(f"echo 'a\nrepeat: 9\u2028warmup: 1\x07'; API_TOKEN=abc123def456 ./login; {VTUNE} ./app")
    assert keys == HOTSPOTS
    assert "./login" in notes
    assert "abc123def456" not in notes + Path("app.yaml").read_text()


def test_other_mistakes_are_reported_with_the_blanks(init):
    with pytest.raises(UsageError, match=r"(?s)call-graph.*mpi.ranks.*needs this mending"):
        init("srun perf record --call-graph deep ./app")


def test_a_blank_is_one_mistake_wherever_it_stands(tmp_path):
    path = tmp_path / "a.yaml"
    path.write_text("command: 'a <<FILL IN: x>>'\nbefore: ['<<FILL IN: y>>']\nslurm: {time: '<<FILL IN: z>>'}")
    with pytest.raises(ExperimentError) as caught:
        load_experiment(path)
    expected = [f"{key}: this is still to be filled in" for key in ("command", "before", "slurm.time")]
    assert [problem.message for problem in caught.value.problems] == expected


def test_nothing_runs_until_the_blanks_are_filled_in(lab):
    started = lab.call("init", "--from", "sudo perf stat -e task-clock -r $N touch ran", "--json")
    assert (started.returncode, json.loads(started.stdout)["blanks"]) == (0, ["repeat"])
    assert "Left out `sudo`" in started.stderr
    assert "# Left out `sudo`" in (lab.folder / "touch.yaml").read_text()
    for task in "validate", "run":
        assert "In place of <<...>>, write the value of $N." in lab.do(task, path="touch.yaml", status=2).output
    assert not (lab.folder / "ran").exists()
    lab.do("validate", "--set", "repeat=2", path="touch.yaml")
