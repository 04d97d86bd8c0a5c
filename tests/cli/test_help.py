"""What `--help` and `plan` tell."""

import re

import pytest

from pipeline import shell
from pipeline.cli import ns
from pipeline.cli.program import program
from pipeline.commands.outline import outline
from pipeline.engine.subject import Subject
from pipeline.plan.plan import load_experiment
from pipeline.reports.outline import outline_text
from pipeline.store.series import Series


def help_of(capsys, *words):
    with pytest.raises(SystemExit):
        program().run(["perfplan", *words])
    return capsys.readouterr().out


@pytest.mark.parametrize("task", sorted(ns.tasks))
def test_every_option_has_help(capsys, task):
    text = " ".join(help_of(capsys, task, "--help").split())
    for argument in ns[task].get_arguments():
        assert argument.help
        assert (argument.help.split()[-1] in text) or argument.names[0] == "also"
        assert argument.positional or (f"--{argument.names[0]} " in text) != (argument.names[0] == "also")


def test_help_lists_the_tasks_and_only_the_options_that_do_something(capsys):
    text = help_of(capsys, "--help")
    assert all(f"\n  {task} " in text for task in ns.tasks)
    assert re.findall(r"(?m)^  (?:-\w, )?--([\w-]+)", text) == ["help", "version", "dry", "print-completion-script"]


def plan_of(tmp_path, text):
    path = tmp_path / "trial.yaml"
    return outline_text(outline(Subject(load_experiment(path, (), text), Series(path)), ()))


def test_plan_shows_each_distinct_command_line_once(tmp_path):
    keys = "command: ./app ${{ n }}\nprofiler: perf\nknobs:\n  call-graph: ${{ graph }}\n"
    text = plan_of(tmp_path, keys + "matrix: {graph: [fp, dwarf], n: [1, 2]}")
    assert "for case 001, 002:\n    perf record --call-graph fp " in text
    assert "for case 003, 004:\n    perf record --call-graph dwarf " in text
    assert (text.count("perf record"), "pp_" in text) == (2, False)


def test_plan_shows_every_command_that_the_steps_run_as_root(tmp_path):
    keys = "command: ./app\nanalysis: advanced-hotspots\ntarget: ${{ on }}\nmatrix: {on: [host, 'mic-native:0']}\n"
    text = plan_of(tmp_path, keys + "setup: {driver: always, restart-mpss: always, sysctl: {vm.swappiness: 1}}")
    shown = re.findall(r"sudo -n (.*)", text)
    scripts = "".join(shell.scripts("pipeline.profilers.vtune").values())
    assert len(shown) == 1 + len(re.findall(r"\bas_root [\"\w]", scripts))
    assert {"sysctl -q -w vm.swappiness=1", "service mpss restart", "micctrl --boot mic0"} <= set(shown)
    assert "vtune -collect advanced-hotspots" in text
