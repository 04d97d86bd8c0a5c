"""VTune's sampling driver and the Xeon Phi card: what stands in their way, and what may be done as root."""

from collections.abc import Iterator

from pipeline.experiment.case import Settings
from pipeline.profilers.profiler import NO_SUDO, Obstacle, Target
from pipeline.protocol import Answer

_MOST_CLOCK_DIFFERENCE = 60


def card_target(settings: Settings) -> Target:
    """Offloaded code gets MIC_NAME as NAME only under a prefix, and Intel MPI reaches a card only if told to."""
    implied = {}
    if not settings.runs_on_card:
        if any(name.startswith("MIC_") and name != "MIC_LD_LIBRARY_PATH" for name in settings.environment):
            implied["MIC_ENV_PREFIX"] = "MIC"
        if settings.starts_mpi:
            implied["I_MPI_MIC"] = "enable"
    return Target(f"mic{settings.card}", settings.runs_on_card, implied, "card-host.sh", "card.sh")


def steps(settings: Settings) -> dict[str, str]:
    found, on_card = {}, settings.card is not None
    if (when := settings.setup.driver) != "never":
        action = "install VTune's driver for the cards" if on_card else "build and load VTune's drivers"
        found["driver"] = f"{action} on {settings.machine} ({when})"
    if on_card and (when := settings.setup.restart_mpss) != "never":
        found["mpss"] = f"restart mpss, and so every card, on {settings.machine} ({when})"
    return found


def card_obstacles(settings: Settings, probe: Answer) -> Iterator[Obstacle]:
    if not probe.all("cards"):
        return
    card, states = f"mic{settings.card}", probe.table("card")
    listed = ", ".join(f"{name} ({state})" for name, state in states.items())
    if not states:
        yield (
            "there is no Xeon Phi card here, or no micctrl.",
            "`machine` must be the card's host, with MPSS installed.",
        )
    elif card not in states:
        yield f"there is no card {card}. The cards are: {listed}.", "Correct the number in `target`."
    elif states[card] != "online" and settings.setup.restart_mpss == "never":
        yield f"{card} is not online. The cards are: {listed}.", "Boot it, or add\n    setup: {restart-mpss: if-needed}"
    elif states[card] != "online" and probe.all("no-sudo"):
        yield NO_SUDO
    elif said := probe.last("card-login"):
        fix = f"VTune needs `ssh {card}` to work without a prompt. As root, `micctrl --sshkeys=USER` installs your key."
        yield f"key login to {card} fails: {said}", fix
    for proxy in probe.all("card-lacks-proxy"):
        fix = f"Copy the card's build of it, mic/bin/pmi_proxy in Intel MPI, to {proxy or '/bin'} on {card}."
        yield f"MPI's pmi_proxy is not on {card}.", fix


def cautions(probe: Answer) -> Iterator[str]:
    card, host = probe.last("card-clock"), probe.last("host-clock")
    if card and host and abs(difference := int(card) - int(host)) > _MOST_CLOCK_DIFFERENCE:
        yield f"the card's clock is {difference:+} s from the host's, which can spoil VTune's times"
    if group := probe.last("driver-group"):
        yield f"you are not in the group {group}, which owns VTune's driver, so hardware sampling can't use it"


def cure_for_hang(settings: Settings) -> str:
    cure = "Reinstalling the card's driver and restarting mpss usually cures this"
    if settings.setup.restart_mpss != "never":
        return f"{cure}, but has not here."
    return f"{cure}. To allow that, add\n    setup: {{driver: if-needed, restart-mpss: if-needed}}"
