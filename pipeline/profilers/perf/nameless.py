"""Why the code of a module has no names, and what gives it some."""

from pipeline.profile.model import GENERATED, KERNEL
from pipeline.profilers.messages.sysctl import sysctl_advice
from pipeline.profilers.perf.symbols import Symbols, module_name

_REDO = "and give `resolve --redo`."


def advise_on_names(symbols: Symbols, runtime: str, *, is_attached: bool) -> dict[str, str]:
    """By module, for those of which the cause is known."""
    advice = {
        GENERATED: _for_generated_code(runtime, has_map=bool(symbols.maps), is_attached=is_attached),
        KERNEL: f"The kernel hides its names. Measure as root, or add {sysctl_advice('kernel.kptr_restrict', 0)}.",
        "[vdso]": "That is the kernel's code for reading the clock, which has no more names. Look at its callers.",
    }
    for path, state in symbols.states.items():
        module, (source, _, package) = module_name(path), symbols.sources.get(path, "").partition(" ")
        if state == "gone":
            advice[module] = (
                f"{path} was deleted before its names were read. Keep it, or list a folder with a copy in `symbols`, "
                + _REDO
            )
        elif source == "deb":
            advice[module] = (
                f"{module} belongs to the package {package}. Install its debug symbols, {package}-dbgsym from the "
                f"distribution's debug archive, {_REDO}"
            )
        elif source == "rpm":
            advice[module] = f"{module} belongs to a package. Run `dnf debuginfo-install {package}`, {_REDO}"
        elif source == "go":
            advice[module] = f"{module} is a stripped Go program. Build it without -s and -w in -ldflags."
        elif source == "rust":
            advice[module] = f"{module} is a stripped Rust program. Build it with `strip = false` and `debug = true`."
    return advice


def _for_generated_code(runtime: str, *, has_map: bool, is_attached: bool) -> str:
    if has_map and runtime == "node":
        return "Node's map leaves out regular expressions. `environment: {NODE_OPTIONS: --perf-basic-prof}` adds them."
    if has_map and runtime == "java":
        return (
            "Java's map lacks the code that it dropped before its end. "
            "`environment: {JAVA_TOOL_OPTIONS: -XX:-MethodFlushing}` keeps it."
        )
    if is_attached:
        return (
            "The process must write a map of its code. Start Node with --perf-basic-prof. Start Java with "
            "-XX:+PreserveFramePointer, and put `jcmd PID Compiler.perfmap` in `before`."
        )
    if runtime == "java":
        return "Java wrote no map of its code. That takes Java 17 or later, an orderly exit, and JAVA_TOOL_OPTIONS."
    if runtime == "node":
        return "Node wrote no map of its code. A wrapper that sets NODE_OPTIONS must keep what is in it."
    return (
        "If Java or Node runs this code, say so: `knobs: {runtime: java}` or `{runtime: node}`. "
        "Any other runtime must be told to write /tmp/perf-PID.map."
    )
