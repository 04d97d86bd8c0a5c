import pytest

from tests.support.lab import Place


@pytest.fixture(params=["fabric", "openssh"])
def client(request):
    return request.param


@pytest.fixture
def config(lab, client):
    """An empty SSH config, which the lab's experiments on `bench` go by."""
    file = lab.root / "ssh_config"
    file.touch()
    lab.place = Place({"machine": "bench", "ssh": {"client": client}}, ["--ssh-config", str(file)])
    return file
