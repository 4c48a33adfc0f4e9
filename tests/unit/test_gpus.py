import pytest

from repromatrix.backends.docker import passthrough
from repromatrix.backends.hardware import visible_gpus
from repromatrix.backends.protocol import NotPrepared
from repromatrix.backends.settings import BackendSettings
from repromatrix.model.cell import Cell
from repromatrix.model.gpu import Gpu, mismatch
from support.engine import fake_gpus

GPU = Gpu("GPU-a", "H100", "580.65.06", (9, 0))


@pytest.mark.parametrize(
    ("torch", "cuda", "driver", "capability", "reason"),
    [
        ("2.16.0", "cu132", "580.65.06", (7, 5), None),
        ("2.8.0", "cu128", "525.60.13", (7, 0), None),
        ("2.8.0", "cu128", "470.1", None, "cu128 needs driver 525, found 470"),
        ("2.11.0", "cu128", "580.1", (7, 0), "cu128 needs compute capability 7.5, found 7.0"),
        ("2.9.0", "cu126", "580.1", (12, 0), "cu126 needs a compute capability below 10.0"),
        ("2.99.0", "cu140", "580.1", (9, 0), None),
    ],
)
def test_which_builds_a_gpu_can_run(torch, cuda, driver, capability, reason):
    found = mismatch(Cell(torch, "3.12", cuda), Gpu("GPU-a", "GPU", driver, capability))
    assert found.startswith(reason) if reason else found is None


@pytest.mark.parametrize(
    ("chosen", "uuids"),
    [
        (None, ["GPU-aa", "GPU-bb"]),
        ("1, 0", ["GPU-bb", "GPU-aa"]),
        ("GPU-b", ["GPU-bb"]),
        ("0,7,1", ["GPU-aa"]),
        ("MIG-cc", ["MIG-cc"]),
        ("-1", []),
        ("", []),
    ],
)
def test_cuda_visible_devices_is_read_as_cuda_reads_it(tmp_path, monkeypatch, chosen, uuids):
    rows = ["0, GPU-aa, Tesla T4, 550.54.14, 7.5", "1, GPU-bb, Tesla K80, 550.54.14, [N/A]"]
    monkeypatch.setenv("PATH", fake_gpus(tmp_path, *rows)["PATH"])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", chosen or "")
    if chosen is None:
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    assert [gpu.uuid for gpu in visible_gpus()] == uuids


def test_the_toolkit_is_asked_for_the_one_gpu():
    given = passthrough.pass_through([GPU], BackendSettings(), {"Runtimes": {"nvidia": {}}})
    assert [(r["Driver"], r["DeviceIDs"]) for r in given.requests] == [("nvidia", ["GPU-a"])]
    assert "NVIDIA_VISIBLE_DEVICES" not in given.container_variables


def test_cdi_is_taken_where_there_is_a_spec_and_no_toolkit(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    (tmp_path / "nvidia.yaml").touch()
    given = passthrough.pass_through([GPU], BackendSettings(), {"CDISpecDirs": [str(tmp_path)]})
    assert [request["Driver"] for request in given.requests] == ["cdi"]


@pytest.mark.parametrize(("version", "access"), [("4.9.3", "devices"), ("5.4.0-dev", "cdi")])
def test_podman_is_never_asked_in_a_way_that_it_ignores(tmp_path, monkeypatch, version, access):
    monkeypatch.setattr(passthrough, "CDI_FOLDERS", [tmp_path])
    (tmp_path / "nvidia.yaml").touch()
    info = {"Runtimes": {"nvidia": {}}, "ServerVersion": version}
    assert passthrough.choose_access(BackendSettings(), info, is_podman=True) == access


def test_device_files_come_with_the_driver_and_no_other_library(tmp_path, monkeypatch):
    monkeypatch.setattr(passthrough, "DEVICES", tmp_path)
    settings = BackendSettings(gpu_access="devices", driver_folder=str(tmp_path))
    with pytest.raises(NotPrepared, match="REPROMATRIX_DRIVER_DIR"):
        passthrough.pass_through([GPU], settings, {})
    for name in ("nvidia0", "nvidiactl", "sda", "libcuda.so.1", "libnvidia-ml.so.1", "libc.so.6"):
        (tmp_path / name).touch()
    given = passthrough.pass_through([GPU], settings, {})
    assert sorted(device.split(":")[1] for device in given.devices) == [
        "/dev/nvidia0",
        "/dev/nvidiactl",
    ]
    assert sorted(mount["Target"].rpartition("/")[2] for mount in given.mounts) == [
        "libcuda.so",
        "libcuda.so.1",
        "libnvidia-ml.so.1",
    ]


def test_a_cpu_container_refuses_the_gpus_that_its_image_asks_for():
    given = passthrough.pass_through([], BackendSettings(), {"Runtimes": {"nvidia": {}}})
    assert (given.requests, given.container_variables["NVIDIA_VISIBLE_DEVICES"]) == ([], "void")
