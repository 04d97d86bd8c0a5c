"""The nodes that ran a cluster's runs. They, and not the login node, are the machine that was measured."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping

from pipeline.profile.findings import Finding
from pipeline.store.record import Attempt, AttemptRecord, PlannedCase
from pipeline.store.summary import RunSummary

Facts = dict[str, str]

RANKS_BOUND, THREADS_BOUND = "binding", "binding of threads"
# Those of `describe_machine` that a node may lack, and so would not replace.
_OF_THE_LOGIN_NODE = {"affinity", "cpu", "distribution", "governor", "smt", "no-turbo", "huge-pages"}
_MOST_NAMED = 16


def facts_of_runs(machine: Facts, nodes: Mapping[str, Facts], runs: Iterable[RunSummary]) -> Facts:
    """The machine's facts, with each different value that the runs' nodes have in place of its own."""
    hosts = sorted({place.host for run in runs for place in run.placement})
    if hosts in ([], [machine.get("hostname")]):
        return machine
    known = [nodes[host] for host in hosts if host in nodes]
    facts = {name: value for name, value in machine.items() if name not in _OF_THE_LOGIN_NODE}
    for name in dict.fromkeys(name for node in known for name in node):
        facts[name] = _listed(sorted({node[name] for node in known if name in node}))
    return facts | {"hostname": _listed(hosts)}


def bindings_of(run: RunSummary) -> Facts:
    """The processors of each rank in turn, and those of its threads."""
    ranks = [place.cpus for place in run.placement]
    threads = [" ".join(place.threads) for place in run.placement]
    lists = {RANKS_BOUND: ranks, THREADS_BOUND: threads}
    return {
        name: " | ".join(each if len(set(each)) > 1 else each[:1]) for name, each in lists.items() if each and all(each)
    }


def other_processors(
    attempts: Mapping[Attempt, AttemptRecord], case_of: Callable[[int], PlannedCase]
) -> Iterator[tuple[Attempt, Finding]]:
    """A partition may mix kinds of nodes. Of the runs that asked for the same, those of the commonest kind stay."""
    requests: dict[str, dict[Attempt, str]] = {}
    for attempt, record in sorted(one for one in attempts.items() if one[1].nodes and one[1].summary.status == "ok"):
        settings = case_of(attempt.run.case).settings
        kinds = {
            f"{node.get('cpu') or node.get('architecture')}, {node.get('cores')} cores"
            for node in record.nodes.values()
        }
        request = repr([settings.machine, settings.slurm, settings.mpi])
        requests.setdefault(request, {})[attempt] = " and ".join(sorted(kinds))
    fix = "Ask for one kind of node, as in `slurm: {options: --constraint=NAME}`. `sinfo -o '%N %f'` lists the names."
    for kind_of in requests.values():
        [(usual, _)] = Counter(kind_of.values()).most_common(1)
        for attempt, kind in kind_of.items():
            if kind != usual:
                yield attempt, Finding("other-processor", f"This run had {kind}, and others had {usual}.", fix)


def _listed(values: list[str]) -> str:
    return ", ".join(values[:_MOST_NAMED]) + f" and {len(values) - _MOST_NAMED} more" * (len(values) > _MOST_NAMED)
