from pipeline.profile.details import StackEnd, largest_stack_ends
from pipeline.profile.model import Function, Profile


def test_the_callers_of_a_programs_own_allocator_are_named():
    profile = Profile("bytes")
    for stack, size in {"main loop read set alloc": 3e7, "main push alloc": 1e7, "main start alloc": 1e5}.items():
        profile.add([Function(name, "server") for name in stack.split()], size, kind="peak")
    assert largest_stack_ends(profile) == [
        StackEnd(["loop", "read", "set", "alloc"], 3e7),
        StackEnd(["main", "push", "alloc"], 1e7),
    ]
