"""Nothing that is made to be shared holds a secret."""

import gzip
import json
import subprocess
import zipfile

import pytest
import yaml

from pipeline.errors import ExperimentError
from pipeline.experiment.loader import load
from pipeline.experiment.secrets import find_secrets, is_secret
from pipeline.jobs import calls
from tests.support.lab import wait_until
from tests.support.places import at

VALUE = "s3cr3tVa1ue"
KEY = f"-----BEGIN RSA PRIVATE KEY-----\nMIIE{VALUE}\n{VALUE}AB==\n-----END RSA PRIVATE KEY-----"


def shared(lab, *outcomes):
    """All that git takes of the results, and all that was printed."""
    subprocess.run("git init -q && git add results", shell=True, cwd=lab.folder, check=True)
    names = subprocess.run(["git", "ls-files"], cwd=lab.folder, capture_output=True, text=True).stdout.splitlines()
    assert any(name.endswith("record.json") for name in names)
    contents = [
        (gzip.decompress if name.endswith(".gz") else bytes)((lab.folder / name).read_bytes()) for name in names
    ]
    printed = [outcome.output + json.dumps(outcome.document) for outcome in outcomes]
    return "".join([*printed, *(data.decode(errors="replace") for data in contents)])


def log(lab, name, number=1):
    return (lab.result(number) / "runs/001-1/1" / name).read_text()


SECRETS = [
    *((name, VALUE) for name in ["GH_TOKEN", "DB_PASS", "PGPASSWORD", "STRIPE_KEY", "AWS_CREDENTIALS", "npm_auth"]),
    ("AWS_SECRET_ACCESS_KEY", "/" + "K7MDENG+bPxRf" * 3),
    ("DB_PASS", "482913"),
    ("A", "ghp_" + "a1" * 18),
    ("A", f"postgres://app:{VALUE}@db/main"),
    ("A", f"app:{VALUE}@tcp(db)/main"),
    ("A", f"Authorization: Bearer {VALUE}"),
    ("A", KEY),
]
INNOCENT = [
    ("MAX_TOKENS", "4096"),
    ("TOKENIZERS_PARALLELISM", "false"),
    ("PASS", "2"),
    ("SSH_AUTH_SOCK", "/tmp/ssh-x/agent.1"),
    ("GOOGLE_APPLICATION_CREDENTIALS", "/etc/account.json"),
    ("SORT_KEY", "timestamp"),
    ("AUTHOR", "somebody"),
    ("COMPASS", "northwest"),
    ("USE_AUTH", "always"),
    ("A", "http://localhost:8080/a@b"),
]


@pytest.mark.parametrize("shell", [["bash"], ["dash"], ["busybox", "sh"]])
@pytest.mark.parametrize(("name", "value"), SECRETS + INNOCENT)
def test_python_and_the_shell_agree_on_what_is_secret(name, value, shell, tmp_path):
    script = f'{name}=$1; set --; set >variables.a; unset {name}\n{calls.library({})}list_secrets "$PWD"'
    (tmp_path / "script").write_text(script)
    done = subprocess.run([*shell, "script", value], cwd=tmp_path, env={"PATH": "/usr/bin:/bin"}, capture_output=True)
    expected = (name, value) in SECRETS
    assert (bool(done.stdout), is_secret(name, value) or bool(find_secrets(value))) == (expected, expected)
    assert all(line in value for line in done.stdout.decode().splitlines())


ODD = f'{VALUE} it\'s "$odd" \\ /[é.*&'
SHOW = ["printenv", "DB_PASS"]
TYPED = [
    ({"environment": {"DB_PASS": ODD.replace("$", "$$")}, "command": SHOW}, ODD),
    ({"environment": {"SIGNER": KEY}, "command": "printenv SIGNER"}, KEY),
    ({"environment": {"U": f"db://me:{VALUE}@$USER_HOST"}, "command": "printenv U"}, f"db://me:{VALUE}@host"),
    ({"environment": [f"DB_PASS={VALUE}"], "command": f"echo {VALUE}"}, VALUE),
    ({"init": f"export DB_PASS={VALUE} # not TOKEN={VALUE}x", "command": SHOW}, VALUE),
    ({"init": f"export DB_PASS='{VALUE} it'\\''s $x'", "command": SHOW}, f"{VALUE} it's $x"),
    ({"init": f'export DB_PASS="{VALUE} \\$x"', "command": SHOW}, f"{VALUE} $x"),
    ({"init": f'export DB_PASS="${{DB_PASS:-{VALUE}}}"', "command": SHOW}, VALUE),
    ({"before": f"cat >key <<'END'\n{KEY}\nEND", "command": "cat key"}, KEY),
    ({"before": f"echo 'Authorization: Bearer {VALUE}' >h", "command": "cat h"}, f"Authorization: Bearer {VALUE}"),
    ({"build": f"env DB_PASS={VALUE} printenv DB_PASS >built", "command": "cat built"}, VALUE),
    ({"command": f"env DB_PASS='{VALUE} b' printenv DB_PASS"}, f"{VALUE} b"),
    ({"command": ["env", f"DB_PASS={VALUE} b", *SHOW]}, f"{VALUE} b"),
    ({"command": ["sh", "-c", f"DB_PASS={VALUE} printenv DB_PASS"]}, VALUE),
    ({"command": ["echo", "--token", VALUE, "$TOKEN"], "environment": {"TOKEN": "1"}}, f"--token {VALUE} 1"),
    ({"command": f"echo --api-key={VALUE}", "description": f"Uses {VALUE}"}, f"--api-key={VALUE}"),
]


@pytest.mark.parametrize(("keys", "printed"), TYPED)
def test_a_typed_secret_reaches_the_program_and_nothing_else(lab, keys, printed):
    lab.environment["USER_HOST"] = "host"
    lab.experiment(**keys)
    assert VALUE not in shared(lab, lab.do(), lab.do("plan", "--scripts"), lab.do("validate"))
    assert log(lab, "raw/stdout") == f"{printed}\n"


@at("local", "fabric", "busybox")
def test_a_secret_from_set_is_asked_for_when_the_result_is_repeated(lab):
    lab.experiment(command="sh -c 'echo $$GH_TOKEN'")
    options = ["--set", f"environment={{GH_TOKEN: old{VALUE}}}", "--set", f"environment.GH_TOKEN={VALUE}"]
    assert VALUE not in shared(lab, lab.do("run", *options), lab.do("logs"))
    assert (log(lab, "stdout"), log(lab, "raw/stdout")) == ("*" * len(VALUE) + "\n", f"{VALUE}\n")
    assert json.loads((lab.result() / "record.json").read_text())["overrides"][1] == "environment.GH_TOKEN=$GH_TOKEN"
    assert "$GH_TOKEN is not set" in lab.do(path=str(lab.result()), status=1).output


def test_a_secret_of_init_is_asked_for_by_a_repeat_and_not_by_resolve(lab):
    lab.compile("split.c")
    lab.experiment(profiler="perf", init=f"export DB_PASS={VALUE}", command="./app 0.2")
    lab.do("collect")
    lab.do("resolve", path=str(lab.result()))
    assert lab.do("fetch", path=str(lab.result())).statuses == ["ok"]
    assert "DB_PASS: is not set" in lab.do(path=str(lab.result()), status=1).output
    lab.environment["DB_PASS"] = VALUE
    assert lab.do(path=str(lab.result())).statuses == ["ok"]


def test_a_resumed_result_has_its_secret_and_another_secret_is_a_change(lab):
    lab.experiment(command="sh -c 'printenv DB_PASS >>seen; test -e mended'", environment={"DB_PASS": VALUE})
    lab.do(status=1)
    assert lab.do(status=1).result == "001"
    lab.write("mended", "")
    changed = lab.do("run", "--set", "environment.DB_PASS=another1")
    assert (changed.result, "$DB_PASS" in changed.output) == ("002", True)
    assert lab.lines("seen") == [VALUE, VALUE, "another1"]


@at("local", "busybox")
@pytest.mark.parametrize(
    "keys",
    [
        {"init": "export API_TOKEN=$(cat vault)", "command": "sh -c 'printf \"a\\0$$API_TOKEN\" >&2; exit 1'"},
        {"init": "API_TOKEN=$(cat vault)", "before": "echo $API_TOKEN; false"},
        {"init": "API_TOKEN=$(cat vault); echo $API_TOKEN; false"},
        {"init": "set -x; API_TOKEN=$(cat vault)", "build": "echo $API_TOKEN; exit 3"},
        {"after": "API_TOKEN=$(cat vault); echo $API_TOKEN; exit 3"},
        {"before": "API_TOKEN=$(cat vault); echo $API_TOKEN; sleep 600", "timeout": 1},
        {"init": "A=$(cat vault)", "environment": {"DB_PASS": "$A"}, "before": "echo $A; false"},
    ],
)
def test_a_computed_secret_that_is_printed_is_masked(lab, keys):
    vault = lab.write("vault", VALUE)
    lab.experiment(**{"command": "true"} | json.loads(json.dumps(keys).replace("vault", f"'{vault}'")))
    outcome = lab.do(status=1)
    text = shared(lab, outcome) if lab.result().exists() else outcome.output
    assert (VALUE in text, "*" * len(VALUE) in text) == (False, True)


def test_an_interrupted_attempt_is_masked_by_a_command_that_lacks_the_secret(lab):
    lab.environment["API_TOKEN"] = VALUE
    lab.experiment(command="sh -c 'echo $$API_TOKEN; test -e up || { touch up; sleep 600; }'")
    controller = lab.start()
    wait_until((lab.folder / "up").exists)
    del lab.environment["API_TOKEN"]
    outcomes = [lab.do("logs"), lab.do("stop"), lab.finish(controller, None), lab.do("fetch", status=None)]
    assert VALUE not in shared(lab, *outcomes)
    assert log(lab, "raw/stdout") == f"{VALUE}\n"


def test_the_secrets_of_a_rank_on_another_node_are_masked(lab):
    vault = lab.write("vault", VALUE)
    lab.script("launch", f"""shift 2; env -i PATH="$PATH" PMIX_RANK=0 NODE_TOKEN="$(cat '{vault}')" "$@" """)
    lab.experiment(init="true", command="printenv NODE_TOKEN", mpi={"ranks": 1, "launcher": "./launch"})
    assert VALUE not in shared(lab, lab.do())
    assert log(lab, "raw/stdout") == f"{VALUE}\n"


def test_a_password_that_is_a_plain_word_spoils_no_facts(lab):
    lab.script("program", "echo fine")
    lab.experiment(command="./program", environment={"DB_PASS": "program"})
    assert lab.do().runs[0]["program"] == str(lab.folder / "program")


def test_innocent_settings_stay_as_typed(tmp_path):
    environment = dict(INNOCENT) | {"SORT_KEY": "${{ key }}", "LLVM_PASS": "${{ key }}"}
    init = ['echo "token: missing"; grep "API_TOKEN=" file | cut -d"=" -f2', 'export A_TOKEN=$(cat a) B_TOKEN="$B"']
    document = {"command": "app --sort-key name", "environment": environment, "init": init, "matrix": {"key": ["size"]}}
    (tmp_path / "a.yaml").write_text(yaml.safe_dump(document))
    experiment = load(tmp_path / "a.yaml")
    assert (yaml.safe_load(experiment.resolved_yaml(tmp_path)), experiment.cases[0].secrets) == (document, {})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"environment:\n  GH_TOKEN: ${{{{ t }}}}\nmatrix:\n  t: [{VALUE}, {VALUE}2]", "looks like a secret"),
        (f"matrix:\n  t: ['db://me:{VALUE}@db']", "looks like a secret"),
        (f"environment: {{DB_PASS: {VALUE}, 1x: b}}", "1x"),
        (f"environment:\n  DB_PASS: 'a {VALUE}", "not valid YAML"),
        (f"env: {{DB_PASS: {VALUE}}}", "is not a key"),
    ],
)
def test_a_mistake_is_shown_without_the_secret(tmp_path, text, message):
    (tmp_path / "a.yaml").write_text(f"command: app\n{text}")
    with pytest.raises(ExperimentError, match=message) as raised:
        load(tmp_path / "a.yaml")
    assert VALUE not in str(raised.value)


def test_the_bundle_holds_no_text_of_the_user(lab):
    lab.experiment(
        description=VALUE,
        profiler="perf",
        knobs={"call-graph": "fp"},
        init=f"echo {VALUE}",
        command=f"echo {VALUE} ${{{{ n }}}}",
        profiler_args=f"--{VALUE}",
        environment={"COLOUR": VALUE},
        matrix={"n": [VALUE]},
        timeout=77,
    )
    with zipfile.ZipFile(lab.folder / lab.do("check", "--bundle", status=1).document["bundle"]) as bundle:
        text = "".join(name + bundle.read(name).decode() for name in bundle.namelist())
    assert VALUE not in text
    assert all(words in text for words in ("perf version", "call-graph: fp", "timeout: 77", "with perf failed"))


def bundled(lab):
    with zipfile.ZipFile(lab.folder / lab.do("check", "--bundle", status=None).document["bundle"]) as bundle:
        assert any(name.startswith("runs/001-1/") for name in bundle.namelist()), bundle.namelist()
        return "".join(name + bundle.read(name).decode() for name in bundle.namelist())


def test_the_bundle_of_a_result_holds_no_typed_secret(lab):
    lab.experiment(
        environment={"SIGNER": KEY, "DB_PASS": f"1{VALUE}", "STORE": f"db://me:2{VALUE}@db"},
        command=["echo", f"Authorization: Bearer 3{VALUE}", "--user", f"me:4{VALUE}"],
    )
    lab.do()
    assert VALUE not in bundled(lab)


@pytest.mark.parametrize(
    "keys", [{"before": "echo $API_TOKEN; false"}, {"command": "sh -c 'printenv API_TOKEN >&2; false'"}]
)
def test_an_inherited_secret_that_a_failure_prints_is_in_no_page_and_no_bundle(lab, keys):
    lab.environment["API_TOKEN"] = VALUE
    lab.experiment(**{"command": "true"} | keys)
    outcome = lab.do(status=1)
    assert "*" * len(VALUE) in outcome.output
    assert VALUE not in shared(lab, outcome) + (lab.result() / "report.html").read_text() + bundled(lab)


def test_a_secret_from_set_is_in_no_page_and_no_comment(lab):
    lab.experiment(command="true", repeat=2)
    lab.do()
    ran = lab.call("run", "trial.yaml", "--set", f"environment.GH_TOKEN={VALUE}", "--markdown")
    compared = lab.call("compare", lab.result(1), lab.result(2), "--markdown")
    assert (ran.returncode, "GH_TOKEN" in compared.stdout) == (0, True)
    files = [(lab.result(2) / name).read_text() for name in ("summary.json", "report.html")]
    assert VALUE not in "".join([ran.stdout, ran.stderr, compared.stdout, *files])
