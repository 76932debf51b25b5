import pytest
from pydantic import ValidationError

from app import quota
from app.settings import Settings, variable
from benchmarks.harness import ROOT


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "scoring.example"])
def test_a_public_address_needs_keys_or_consent(host):
    with pytest.raises(ValidationError, match="FIRTH_ALLOW_ANONYMOUS"):
        Settings(host=host)
    assert Settings(host=host, allow_anonymous=True).is_open_to_others
    assert not Settings(host=host, api_keys="key").is_open_to_others


@pytest.mark.parametrize("host", ["127.0.0.1", "127.0.0.2", "::1", "localhost"])
def test_loopback_needs_no_key(host):
    assert not Settings(host=host).is_open_to_others


def test_a_list_of_no_keys_does_not_open_the_service():
    with pytest.raises(ValidationError, match="lists nothing"):
        Settings(api_keys=" , ")


@pytest.mark.parametrize(
    "setting",
    [
        {"allowed_hosts": "example.com:8000"},
        {"allowed_hosts": "https://example.com"},
        {"cors_origins": "example.com"},
        {"cors_origins": "https://example.com/form"},
        {"root_path": "firth"},
    ],
)
def test_a_value_that_could_match_nothing_is_refused(setting):
    with pytest.raises(ValidationError, match="as in"):
        Settings(**setting)


def test_the_environment_sets_limits_and_the_defaults_follow_the_cores(monkeypatch):
    monkeypatch.setenv("FIRTH_MAX_ROWS", "7")
    monkeypatch.setenv("FIRTH_CPUS", "5")
    settings = Settings()
    assert (settings.limits.max_rows, settings.workers, settings.max_pending) == (7, 5, 80)


def test_every_setting_is_documented():
    page = (ROOT / "docs/settings.md").read_text()
    assert [name for name in Settings.model_fields if f"`{variable(name)}`" not in page] == []


@pytest.mark.parametrize(
    ("groups", "files", "cpus", "memory"),
    [
        ("0::/", {"cpu.max": "250000 100000", "memory.max": "4096"}, 2, 4096),
        ("0::/", {"cpu.max": "50000 100000", "memory.max": "max"}, 1, 8192),
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "300000 100000"}, 3, 8192),
        (
            "2:cpu,cpuacct:/docker/1\n1:memory:/docker/1",
            {
                "cpu/cpu.cfs_quota_us": "400000",
                "cpu/cpu.cfs_period_us": "100000",
                "memory/memory.limit_in_bytes": "1024",
            },
            4,
            1024,
        ),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64, 8192),
        ("", {}, 64, 8192),
    ],
)
def test_the_quota_is_the_containers(tmp_path, monkeypatch, groups, files, cpus, memory):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr("os.sysconf", {"SC_PAGE_SIZE": 4096, "SC_PHYS_PAGES": 2}.get)
    texts = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {"proc/self/cgroup": groups, **texts}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    assert (quota.cpus(tmp_path), quota.memory(tmp_path)) == (cpus, memory)
