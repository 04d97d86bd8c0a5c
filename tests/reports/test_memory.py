from pipeline.profile.model import Function, Profile
from pipeline.reports.memory import memory_text
from pipeline.store.cases import gather
from pipeline.store.summary import MemorySummary, RunSummary


def test_the_callers_of_a_programs_own_allocator_are_named():
    profile = Profile("bytes")
    for stack, size in {"main loop read set alloc": 3e7, "main push alloc": 1e7, "main start alloc": 1e5}.items():
        profile.add([Function(name, "server") for name in stack.split()], size, kind="peak")
    memory = {"peak": MemorySummary(total=profile.total, functions=profile.functions())}
    run = RunSummary(name="1", params={}, repetition=1, status="ok", machine="local", memory=memory)
    _, stacks = memory_text([gather([run], lambda _: profile)])
    rows = [" ".join(row.split()) for row in stacks.splitlines()[1:]]
    assert rows == ["30 MB loop > read > set > alloc", "10 MB main > push > alloc"]
