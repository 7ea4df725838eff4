import math

import pytest

from similarities.runtime.memory import cgroup_limit, machine_memory

V1, V2 = "memory/{}memory.limit_in_bytes", "{}memory.max"


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {V2.format(""): 500}, 500),
        ("0::/", {V2.format(""): "max"}, math.inf),
        ("0::/job/step/task", {V2.format("job/"): 700, V2.format("job/step/task/"): "max"}, 700),
        ("0::/job/step", {V2.format("job/"): 700, V2.format("job/step/"): 600}, 600),
        ("0::/mine", {V2.format("other/"): 700}, math.inf),
        (
            "4:memory:/slurm/job\n1:cpu:/\n0::/",
            {V1.format("slurm/job/"): 800, V1.format(""): 2**63},
            800,
        ),
        # A container sees its own group at the root, under the host's name for it.
        ("4:memory:/docker/abc", {V1.format(""): 900}, 900),
        ("", {}, math.inf),
    ],
)
def test_the_tightest_control_group_counts(groups, files, expected, tmp_path):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in ({"proc/self/cgroup": groups} | files if groups else {}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert cgroup_limit(tmp_path) == expected


def test_a_limit_on_the_address_space_counts(monkeypatch):
    resource = pytest.importorskip("resource")
    assert 10**7 < machine_memory() < math.inf
    limits = {resource.RLIMIT_AS: (10**7, resource.RLIM_INFINITY)}
    monkeypatch.setattr(resource, "getrlimit", limits.get)
    assert machine_memory() == 10**7
