import pytest

from pipeline.profile.ledger import close_ledger
from pipeline.profile.model import NOT_SAMPLED, Frame, Function, Labels, Profile
from pipeline.profile.naming import display_names, from_symbol, unify
from pipeline.profile.portable import pack, unpack


def profile_of(*functions, **fields):
    profile = Profile(**fields)
    for function in functions:
        profile.add([function], 1)
    return profile


def names(*profiles):
    return [sorted(one.name for one in profile.all_functions()) for profile in unify(profiles)]


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("f", "f"),
        ("solve.constprop.0.isra.0", "solve"),
        ("main._omp_fn.0", "main._omp_fn.0"),
        ("memcpy@@GLIBC_2.14", "memcpy"),
        ("_Z5solvev@plt", "solve@plt"),
        ("_Z5solvei._omp_fn.1", "solve._omp_fn.1"),
        ("_ZN3foo3barIiEEvT_.cold", "foo::bar<int>"),
        ("_ZN12_GLOBAL__N_11fEd", "f"),
        ("_ZNK3VecltERKS_", "Vec::operator<"),
        ("_ZNK3VecclEv", "Vec::operator()"),
        ("_ZlsIiERSoS0_T_", "operator<<<int>"),
        ("_Znwm", "operator new"),
        ("_ZNK3VeccvPKcEv", "Vec::operator char const*"),
        ("_ZZ4mainENKUliE_clEi", "main::'lambda'(int)::operator()"),
        ("_ZZNK1A1fEvENKUlvE_clEv", "A::f() const::'lambda'()::operator()"),
        (
            "_ZNSt6vectorINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIS5_EE9push_backERKS5_",
            "std::vector<...>::push_back",
        ),
        ("_ZN40_$LT$$u5b$u8$u5d$$u20$as$u20$a..Walk$GT$2go17h0123456789abcdefE", "<[u8] as a::Walk>::go"),
        ("__grid_MOD_relax", "grid::relax"),
        ("grid_mp_relax_", "grid::relax"),
        ("main.(*Tree).walk", "main.(*Tree).walk"),
        ("_Zbroken", "_Zbroken"),
    ],
)
def test_a_symbol_reads_well(symbol, name):
    assert from_symbol(symbol, "app").name == name


def test_parameters_show_only_where_they_tell_functions_apart_in_any_of_the_profiles():
    solve, whole, real = (from_symbol(symbol, "app", "a.cpp") for symbol in ("_Z5solvev", "_Z4worki", "_Z4workd"))
    assert names(profile_of(solve, whole), profile_of(real)) == [["solve", "work(int)"], ["work(double)"]]


def test_statics_are_shown_with_their_files():
    functions = [Function("init", "app", "a.c"), Function("init", "app", "b.c"), Function("main", "app", "a.c")]
    assert list(display_names(functions).values()) == ["init (a.c)", "init (b.c)", "main"]


@pytest.mark.parametrize(
    ("old", "new", "are_one"),
    [
        (Function("f", "app", "/old/a.c"), Function("f", "app", "/new/a.c"), True),
        (Function("f", "app"), Function("f", "app", "a.c", "f(int)"), True),
        (
            Function("f", "app", "a.rs", "f::h0123456789abcdef"),
            Function("f", "app", "a.rs", "f::hfedcba9876543210"),
            True,
        ),
        (Function("f", "views.py"), Function("f", "shop/views.py", "shop/views.py"), True),
        (Function("f", "blog/views.py", "blog/views.py"), Function("f", "shop/views.py", "shop/views.py"), False),
        (Function("f", "app", "a.c"), Function("f", "app", "b.c"), False),
    ],
)
def test_a_function_is_known_again_in_another_build(old, new, are_one):
    before, after = unify([profile_of(old), profile_of(new)])
    assert (before.all_functions() == after.all_functions()) == are_one


def test_beside_format_1_inlined_time_counts_towards_its_holder():
    old, new = profile_of(Function("main", "app"), format_1=True), Profile()
    new.add([Function("main", "app", "a.c"), Frame(Function("step", "app", "a.c"), 7, inlined=True)], 1)
    close_ledger(new, 2, 1.5)
    before, after = unify([old, new])
    assert before.stacks() == after.stacks()


@pytest.mark.parametrize(("cpu_time", "total", "unsampled"), [(3, 3, 1), (1.9, 1.9, 0), (0.5, 2, 0), (None, 2, 0)])
def test_the_ledger_adds_up(cpu_time, total, unsampled):
    profile = profile_of(Function("a", "app"), Function("b", "app"))
    close_ledger(profile, 4, cpu_time)
    assert (profile.total, profile.stacks().get((NOT_SAMPLED,), 0)) == pytest.approx((total, unsampled))


def test_a_long_profile_gets_longer_slots_and_loses_no_time():
    profile = Profile(slot_seconds=0.25)
    for slot in range(120_000):
        profile.add([Function("f", "app")], 0.25, slot=slot)
    profile.coarsen()
    assert (profile.slot_seconds, len(profile.values["running"]), profile.total) == (0.5, 60_000, 30_000)


def test_a_profile_is_stored_whole():
    profile = Profile(samples=2, slot_seconds=0.5, elapsed=3, cpu_time=1, metrics={"ipc": 2})
    stack = [Function("main", "app", "a.c"), Frame(Function("f", "app", "a.h", "f(int)"), 7, True, "b.h")]
    profile.add(stack, 1, Labels("worker", 8, 7, 3, ("solver",)), slot=4)
    profile.add(stack[:1], 2, kind="waiting")
    assert unpack(pack(profile)) == profile
