"""Annotated source and call trees, from data."""

import pytest

from pipeline.experiment.secrets import mask_code
from pipeline.profile.model import Frame, Function, Labels, Profile, Site
from pipeline.profile.portable import pack, unpack
from pipeline.profile.source import Code, annotate, extent
from pipeline.profile.tree import call_tree, caller_tree
from pipeline.store.cases import mean_profile

MAIN, WALK, DOT = (Function(name, "app", file) for name, file in [("main", "a.c"), ("walk", "a.c"), ("dot", "v.h")])


def rows(text):
    return dict(enumerate(text.split("\n"), 1))


def test_a_call_costs_its_callees_and_recursion_counts_once():
    profile = Profile()
    profile.add([Frame(MAIN, 9), Frame(WALK, 3), Frame(WALK, 3), Frame(WALK, 2), Frame(DOT, 1, True)], 3)
    profile.add([Frame(MAIN, 9), Frame(WALK, 3)], 1)
    profile.add([Frame(MAIN, 9), Frame(WALK, 7, file="body.inc")], 2, kind="waiting")
    code = Code({"a.c": rows("void walk(int n) {\n  dot();\n  walk(n);\n}\nint other;")}, {"body.inc": "It changed."})
    [walk] = annotate(profile, code, [WALK])
    own, included = walk.listings
    assert [(one.number, one.self, one.total) for one in own.lines] == [(1, 0, 0), (2, 0, 3), (3, 1, 4), (4, 0, 0)]
    assert (walk.self, walk.total, own.note) == (1, 6, "")
    assert (included.note, [(one.text, one.self, one.total) for one in included.lines]) == (
        "It changed.",
        [(None, 0, 2)],
    )


def test_instructions_survive_storing_and_averaging_and_show_their_gaps():
    profile, inlined = Profile(), (Frame(WALK, 2), Frame(DOT, 1, True))
    profile.add(inlined, 4)
    profile.instructions = {Site("app/16", 2, inlined, Labels("a")): 4, Site("app/16", 9, inlined[:1], Labels()): 2}
    code = Code({"app/16": {0: "2 10 push", 2: "3 12 mulsd %xmm0,%xmm1", 9: "1 19 ret"}})
    walk, dot = annotate(mean_profile([unpack(pack(profile)), Profile()]), code, [WALK, DOT])
    stretches = [[(one.address, one.self, one.line) for one in stretch] for stretch in walk.instructions]
    assert stretches == [[("10", 0, 0), ("12", 2, 2)], [("19", 1, 2)]]
    assert [(one.text, one.file) for one in dot.instructions[0] if one.self] == [("mulsd %xmm0,%xmm1", "v.h")]


@pytest.mark.parametrize(
    ("name", "file", "text", "sampled", "expected"),
    [
        ("f", "a.c", "int a;\nint\nf(void)\n{\n\tf();\n#if A\nout:\n\tb();\n}\nint c;", [5], range(3, 10)),
        ("f", "a.c", "int f(void) {\n  a();\n}\n  int indented;", [2, 3], range(1, 4)),
        ("A::f<int>", "a.h", "struct A {\n  int f() { return 1; }\n  int g() { return 2; }\n};", [2], [2]),
        ("A.f", "a.py", "class A:\n  def f(\n    x,\n  ):\n    f(x)\n\n    g()\n\n  def g(): 1", [5], range(2, 8)),
        ("m::f", "a.f90", "contains\n  SUBROUTINE F(x)\n    x = 1\n  END SUBROUTINE F\nend module", [3], range(2, 5)),
        ("<module>", "a.py", "a\n" * 20, [10], range(7, 14)),
        ("f", "a.c", "void f(void) {\n" + "  a();\n" * 200 + "}", [30, 190], [1, *range(27, 34), *range(187, 194)]),
    ],
)
def test_only_the_function_is_kept(name, file, text, sampled, expected):
    assert extent(Function(name, "app", file), rows(text), sampled) == set(expected)


@pytest.mark.parametrize(
    "line",
    [
        '#define API_KEY "{}"',
        'static const char db_password[] = "{}";',
        "connect(host, password='{}')",
        'authToken := "{}"',
        'token: str = "{}"',
        'os.environ["SERVICE_TOKEN"] = "{}"',
        '{{"secret": "{}"}}',
        'url = "postgres://me:{}@db/x"',
        "# postgres://me:{}@db/x",
        'dsn = "host=db password={}"',
    ],
)
def test_secrets_in_code_are_masked(line):
    assert mask_code(line.format("swordfish")) == line.format("*********")


def test_code_that_only_speaks_of_secrets_stays():
    code = (
        'def f(token: Token, password=None):\n  g(token=token, password=password)\n  if token == "else": pass=next_pass'
    )
    assert mask_code(code) == code


def test_callers_add_up_to_the_total_and_deep_stacks_are_no_problem():
    stacks = {(MAIN, WALK, DOT, WALK): 3.0, (MAIN, DOT, WALK, WALK): 1.0, (MAIN,): 5.0}
    nodes = [(one.function.name, one.depth, one.total) for one in caller_tree(stacks, WALK, 0)]
    assert nodes == [("walk", 0, 4), ("main", 1, 3), ("dot", 1, 1), ("main", 2, 1)]
    assert len(call_tree([((WALK, DOT) * 2000, 1), ((MAIN,), 0.001)], 0.01)) == 4000
