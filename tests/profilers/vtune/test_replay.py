"""The logs that VTune's users have published, printed by the stand-in in whole runs."""

from pathlib import Path

import pytest

from tests.standins.installation import Installation
from tests.support.places import variant

SAMPLES = Path(__file__).parents[4] / "shared/vtune/samples"
pytestmark = pytest.mark.skipif(not SAMPLES.is_dir(), reason="needs ../shared")

FAILURES = {
    "log_2015_app_not_found": ("failed", "does not exist"),
    "log_2015_pax_error": ("failed", "driver is not loaded"),
    "log_amd_hw_errors": ("failed", "too new or too old"),
    "log_perf_paranoid": ("failed", "the right to use perf"),
    "log_result_dir_exists": ("failed", "in use"),
    "log_unknown_analysis_type": ("failed", "no such analysis"),
}
COLLECTIONS = {
    "log_2015_data_limit": ("invalid", "limit of 500 MB"),
    "log_macc_data_limit": ("invalid", "limit of 1000 MB"),
    "log_2015_no_licence": ("ok", "no licence"),
    "log_hpc_driverless": ("ok", "Hyper-Threading"),
    **dict.fromkeys(["log_2015_collect", "log_2017_perf_warnings", "log_2020_stderr", "log_2021_hs"], ("ok", "")),
    **dict.fromkeys(["log_macc", "log_sw_hotspots_ok"], ("ok", "")),
}


# No table of VTune's exit statuses is published.
@pytest.mark.parametrize(("logs", "status"), [(FAILURES, 0), variant(FAILURES, 2), variant(COLLECTIONS, 0)])
def test_a_published_log_gives_its_verdict(lab, logs, status):
    lab.experiment(
        profiler="vtune",
        init=Installation(lab.root / "intel", 2024).init,
        command="sleep 0.1",
        environment={"REPLAY": f"{SAMPLES}/${{{{ log }}}}.txt", "REPLAY_STATUS": status},
        matrix={"log": list(logs)},
        control_run=False,
    )
    for run in lab.do(status=1).runs:
        expected, words = logs[run["params"]["log"]]
        said = " ".join(finding["message"] for finding in run["findings"])
        assert (run["status"], words in said, bool(said)) == (expected, True, bool(words)), run["params"]
