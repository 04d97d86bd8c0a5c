"""peers.py [JOB...]: perfplan beside the best peer at each job, as the median of interleaved rounds.

Needs perf, cc, sshd, rsync, and snakemake on the PATH. Run as root, it logs in over SSH as an ordinary user.
"""

import json
import shutil
import statistics
import subprocess
import sys
from contextlib import contextmanager

from harness import PERFPLAN, ROOT, Cost, Workshop

sys.path.insert(0, str(ROOT))
from tests.support.servers import openssh_server

ROUNDS = 5
RECORD = "perf record --no-bpf-event -N -g"
SHORT = {"profiler": "perf", "knobs": {"call-graph": "fp", "sampling-interval": 0.25}}

SNAKEFILE = f"""
rule all:
    input: expand("out/{{n}}.txt", n=range(config["runs"]))
rule record:
    output: "out/{{n}}.data"
    shell: "{RECORD} -o {{output}} ./app 1"
rule summarize:
    input: "out/{{n}}.data"
    output: "out/{{n}}.txt"
    shell: "perf report --stdio -i {{input}} >{{output}}"
"""
FABRIC_SCRIPT = f"""
import socket, subprocess, sys, fabric, invoke
invoke.Runner.input_sleep = 0.001
config = fabric.Config(runtime_ssh_path="ssh_config")
with fabric.Connection("bench", config=config, connect_kwargs={{"look_for_keys": False}}) as machine:
    machine.open()
    machine.transport.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for n in range(24):
        machine.run(f"{RECORD} --user-callchains -o {{n}}.data {{sys.argv[1]}} 1", hide=True)
        machine.get(f"{{n}}.data", f"{{n}}.data")
        subprocess.run(f"perf report --stdio -i {{n}}.data >{{n}}.txt", shell=True, check=True)
"""


def race(title, **racers):
    costs = {name: [] for name in racers}
    for _ in range(ROUNDS):
        for name, racer in racers.items():
            costs[name].append(racer())
    medians = {name: Cost(*map(statistics.median, zip(*costs[name], strict=True))) for name in costs}
    print(title)
    for name, cost in medians.items():
        print(f"  {name:16}{cost}  {cost.seconds / medians['perfplan'].seconds:5.1f} times perfplan's", flush=True)


def short_runs(shop, count, **keys):
    command = [str(shop.folder / "app"), "1", "${{ n }}"]
    shop.experiment(**SHORT, command=command, matrix={"n": list(range(count))}, **keys)


def snakemake(shop, runs, *options):
    return shop.time("snakemake", "--cores=1", *options, "--config", f"runs={runs}")


@contextmanager
def apart(shop):
    """The peers' folder. What they wrote into the experiment's would be a change to the project."""
    with Workshop() as other:
        for name in "app", "Snakefile":
            shutil.copy(shop.folder / name, other.folder)
        yield other


def afresh(shop, *folders):
    for folder in folders:
        shutil.rmtree(shop.folder / folder, ignore_errors=True)
    return shop


@contextmanager
def machine(shop, round_trip):
    with openssh_server(afresh(shop, "sshd").folder / "sshd", settings=["Subsystem sftp internal-sftp"]) as server:
        relay = [sys.executable, ROOT / "benchmarks/link.py", str(server.port), str(round_trip)]
        with subprocess.Popen(relay, stdout=subprocess.PIPE) as link:
            port = int(link.stdout.readline())
            server.config(shop.write("ssh_config", ""), port=port if round_trip else None)
            try:
                yield "--ssh-config", "ssh_config"
            finally:
                link.terminate()


def local(shop):
    short_runs(shop, 24)
    loop = f"for n in $(seq 24); do {RECORD} -o $n.data ./app 1 && perf report --stdio -i $n.data >$n.txt; done"
    with apart(shop) as peers:
        race(
            "24 short perf runs, to the report",
            perfplan=lambda: afresh(shop, "results").perfplan("run"),
            sh=lambda: peers.time("sh", "-ec", loop),
            snakemake=lambda: snakemake(afresh(peers, "out"), 24),
        )
        race(
            "a step with nothing left to do",
            perfplan=lambda: shop.perfplan("collect"),
            snakemake=lambda: snakemake(peers, 24),
        )


def record(shop):
    """What each way adds is its time less the program's."""
    units = str(round(20 / shop.time("./app", "20").seconds))
    shop.experiment(command=["./app", units])
    by_hand = f"perf record --no-bpf-event -N -z -F 999 --call-graph dwarf ./app {units} && perf script >perf.txt"
    options = "--set", f"scratch={shop.folder / 'scratch'}"
    with apart(shop) as peers:
        race(
            "the first profile of a program that takes a second, to the report",
            perfplan=lambda: afresh(shop, "results").time(PERFPLAN, "record", *options, "--", "./app", units),
            experiment=lambda: afresh(shop, "results").perfplan("run"),
            perf=lambda: peers.time("sh", "-ec", by_hand),
            program=lambda: peers.time("./app", units),
        )


def ssh(shop):
    short_runs(shop, 24, machine="bench")
    with machine(shop, 40) as options, apart(shop) as peers:
        shutil.copy(shop.folder / "ssh_config", peers.folder)
        race(
            "the same runs over SSH, with a round trip of 40 ms",
            perfplan=lambda: afresh(shop, "results").perfplan("run", *options),
            fabric=lambda: peers.time(sys.executable, "-c", FABRIC_SCRIPT, shop.folder / "app"),
        )


def listing(shop):
    shop.experiment(**SHORT, command="./app ${{ a }} ${{ b }}", matrix={"a": list(range(100)), "b": list(range(100))})
    race("list 10,000 runs", perfplan=lambda: shop.perfplan("plan"), snakemake=lambda: snakemake(shop, 10_000, "-n"))


def samples(shop):
    shop.time("cc", "-O1", "-g", "-fno-omit-frame-pointer", ROOT / "benchmarks/deep.c", "-o", "deep")
    for call_graph in "fp", "dwarf":
        shop.experiment(
            profiler="perf", command="./deep 24", knobs={"call-graph": call_graph, "sampling-interval": 0.2}
        )
        afresh(shop, "results").perfplan("collect")
        [data] = shop.folder.glob("scratch/*/*/runs/*/*/raw/perf.data")
        with apart(shop) as peers:
            shutil.copy(data, peers.folder)
            shop.time("cp", "-a", "scratch", "results", peers.folder)

            def to_flame_graph():
                afresh(shop, "scratch", "results")
                peers.time("cp", "-a", "scratch", "results", shop.folder)
                return shop.perfplan("run")

            race(
                f"120,000 samples, 65 frames deep, to a flame graph ({call_graph})",
                perfplan=to_flame_graph,
                **{"perf script": lambda: peers.time("perf", "script", "--inline")},
            )


def before_a_fetch(shop):
    """A virtual machine gives idle memory back, and whoever touches it first pays seconds: let that be no racer."""
    script = "cp -al kept/scratch .; cp -a kept/results .; sync; head -c 1500000000 /dev/zero >copy; rm copy"
    afresh(shop, "scratch", "results").time("sh", "-ec", script)
    return shop


def fetch(shop):
    shop.experiment(machine="bench", profiler="none", command="head -c 500000000 /dev/urandom")
    for round_trip in 40, 0:
        with machine(shop, round_trip) as options:
            afresh(shop, "scratch", "results").perfplan("collect", *options)
            shop.perfplan("resolve", *options)
            shop.time("sh", "-c", "rm -rf kept; mkdir kept; cp -al scratch kept; cp -a results kept")
            [output] = shop.folder.glob("kept/scratch/*/*/runs/*/*/stdout")

            rsync = "rsync", "-e", "ssh -F ssh_config", f"bench:{output}", "copy"
            race(
                f"fetch 500 MB with a round trip of {round_trip} ms",
                perfplan=lambda options=options: before_a_fetch(shop).perfplan("fetch", *options),
                rsync=lambda rsync=rsync: before_a_fetch(shop).time(*rsync),
            )


def overhead(shop):
    """`before` runs the program under bare perf, so the pairs are interleaved."""
    bare = "perf record -q --no-bpf-event -N -z -e cpu-clock -F 999 --call-graph dwarf -o bare.data ./app 4 >>bare"
    shop.experiment(profiler="perf", before=bare, command="./app 4", metrics={"time": r"time: (\S+)"}, repeat=200)
    afresh(shop, "results").perfplan("run")
    ours = [run["metrics"]["time"] for run in json.loads((shop.result / "summary.json").read_text())["runs"]]
    theirs = [float(word) for word in (shop.folder / "bare").read_text().split()[1::2]]
    changes = [100 * (one / other - 1) for one, other in zip(ours, theirs, strict=True)]
    margin = 1.97 * statistics.stdev(changes) / len(changes) ** 0.5
    print(
        f"the program's own time against bare perf, 200 pairs: {statistics.fmean(changes):+.2f}% ± {margin:.2f}% (95%)"
    )


JOBS = {job.__name__: job for job in (local, record, ssh, listing, samples, fetch, overhead)}
for name in sys.argv[1:] or JOBS:
    with Workshop() as shop:
        shop.time("cc", "-O1", "-g", "-fno-omit-frame-pointer", ROOT / "benchmarks/short.c", "-o", "app")
        shop.write("Snakefile", SNAKEFILE)
        JOBS[name](shop)
