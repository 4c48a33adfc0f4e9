"""Whole runs in Docker, on stand-in wheels."""

import os

from support.engine import derive_image, fake_gpus
from support.wheels import torch_files
from support.workspace import FIXED_IN_2_11, SYMPTOM, own_package


def test_auto_takes_docker_finds_a_fix_and_reuses_it(new_project, index, docker):
    index.add("einx", "1.0")
    new_project.case("bug", f"import einx\n{FIXED_IN_2_11}", dependencies=["einx"])
    new_project.case("plain", "import einx")
    arguments = ["--torch", "2.10,2.11", "--backend", "auto"]
    output = new_project.run(*arguments)
    assert output.case("bug")["summary"] == "Fixed in 2.11.0; reproduces on 2.10.0."
    assert output.outcomes("plain") == ["not-run", "not-run"]
    assert output.results("bug")[0]["ran_on"]["backend"] == "docker"
    assert not list(new_project.cache.rglob("site-packages"))
    assert new_project.run(*arguments).attempts == 0

    docker.engine.api.remove_volume(docker.volume.name)
    assert new_project.run("--case", "bug", "--rerun").results("bug")[0]["reproduced"] == 4


def test_a_suite_runs_on_the_working_tree_and_goes_on_after_a_hang(project, index):
    index.add_pytest()
    own_package(project.folder, "mine", "works = True")
    hang = "import mine, time\ndef test_hang(): time.sleep(600)\n"
    project.write("test_it.py", f"{hang}def test_after(): assert mine.works")
    output = project.cli("test", "--backend", "docker", "--timeout", "0.5", "--json")
    assert [case["results"][0]["outcome"] for case in output.document["cases"]] == [
        "reproduces",
        "passes",
    ]


def test_the_volume_keeps_to_the_disk_budget(new_project, index, docker):
    versions = ["2.12.1", "2.13.0"]
    for version in versions:
        index.add_torch(version, extra={"torch/ballast.so": os.urandom(6_000_000)})
    new_project.case("bug", FIXED_IN_2_11)
    output = new_project.run("--torch", ",".join(versions), "--max-disk", "10MB")
    assert output.outcomes("bug") == ["passes"] * 2
    assert 6_000_000 < docker.volume.size(docker.volume.root) <= 10_000_000


def test_installs_use_the_proxy_and_attempts_never_see_it(new_project, index):
    new_project.case("bug", "import os; assert not [n for n in os.environ if 'proxy' in n.lower()]")
    # Only the proxy, which the index also plays, knows this name.
    index.add_pypi_torch("2.10.0")
    mirror = {"UV_DEFAULT_INDEX": "http://mirror.invalid/pypi", "no_proxy": "127.0.0.1"}
    assert new_project.run(http_proxy=index.url, **mirror).outcomes("bug") == ["passes"]


def test_a_ready_image_is_a_cell(project, docker, image_python):
    metadata = {"torch-2.10.0.dist-info/METADATA": "Name: torch\nVersion: 2.10.0a0+nv1\n"}
    files = {f"lib/{n}": text for n, text in (torch_files("2.10.0a0+nv1") | metadata).items()}
    instructions = (
        "COPY lib /vendor\nENV PYTHONPATH=/vendor VENDOR=yes TORCHDYNAMO_DISABLE=1\n"
        'ENTRYPOINT ["false"]'
    )
    image = derive_image(docker, "repromatrix-test:vendor", instructions, files)
    project.write("matrix.yaml", f"include: [{{image: '{image}'}}]")
    checks = "import os\nos.environ['VENDOR']\nassert 'TORCHDYNAMO_DISABLE' not in os.environ"
    project.case("bug", f"{checks}\n{FIXED_IN_2_11}")
    project.case("needy", "import einx", dependencies=["einx"])
    output = project.run()
    (result,) = output.results("bug")
    assert (result["cell"], result["outcome"]) == (
        f"torch2.10.0a0+nv1-py{image_python}-cpu",
        "reproduces",
    )
    assert output.results("needy")[0]["reason"] == "the image lacks einx"
    assert "it needs Docker" in project.cli("plan", "--backend", "local", status=2).out


def test_an_image_that_is_missing_or_has_no_torch_spares_the_other_cells(
    project, docker, closed_port
):
    missing = f"{closed_port.removeprefix('http://')}/vendor"
    bare = derive_image(docker, "repromatrix-test:bare", "ENV BARE=1")
    project.case("bug", FIXED_IN_2_11)
    assert "once a run has pulled it" in project.cli("plan", "--image", missing, status=2).out
    output = project.run("--torch", "2.10", "--image", missing, "--image", bare, status=2)
    assert output.outcomes("bug") == ["reproduces"]
    assert f"Cannot pull the image {missing}" in output.err
    assert "has no Python 3.8+ with torch" in output.err


def test_a_python_that_the_image_lacks_is_not_run(project, index):
    index.add_torch("2.99.0")
    project.case("bug", "import torch")
    output = project.run("--torch", "2.99", "--python", "3.98", status=1)
    assert "no Python 3.98 in the image" in output.results("bug")[0]["reason"]


def test_only_a_case_that_needs_nvcc_runs_on_the_nvcc_image(project, index, docker, tmp_path):
    """Stand-ins play the GPU, the driver and the CUDA image, so this says nothing of CUDA."""
    base = derive_image(docker, "repromatrix-test:devel", "RUN ln -s /bin/true /usr/bin/nvcc")
    (tmp_path / "libcuda.so.1").write_text("the driver")
    index.add_torch("2.10.0", variant="cu128")
    body = """
import os, shutil
assert open(os.environ["TRITON_LIBCUDA_PATH"] + "/libcuda.so").read() == "the driver"
assert not shutil.which("nvcc"), "the bug"
"""
    project.case("plain", body)
    project.case("extension", body, f"{SYMPTOM}\nnvcc = true")
    output = project.run(
        *("--cuda", "12.8"),
        **fake_gpus(tmp_path, "0, GPU-a, Stand-in, 580.1, 9.0"),
        REPROMATRIX_NVCC_BASE_IMAGE=base,
        REPROMATRIX_GPU_ACCESS="devices",
        REPROMATRIX_DRIVER_DIR=str(tmp_path),
    )
    assert output.outcomes("plain") + output.outcomes("extension") == ["passes", "reproduces"], (
        output.err
    )


def test_a_gpu_that_the_container_cannot_get_is_an_error(project, index, tmp_path):
    index.add_torch("2.10.0", variant="cu128")
    project.case("bug", "assert False, 'the bug'")
    gpus = fake_gpus(tmp_path, "0, GPU-a, Stand-in, 580.1, 9.0")
    output = project.run("--cuda", "12.8", **gpus, REPROMATRIX_GPU_ACCESS="toolkit", status=1)
    assert output.outcomes("bug") == ["error"]
    assert "the container failed" in output.results("bug")[0]["reason"]


def test_the_shell_is_confined_and_has_the_case(project):
    project.case("bug", FIXED_IN_2_11)
    output = project.cli("shell", "bug", input="id -u\npython repro_case.py\nexit 7\n", status=7)
    assert output.out == "65534\n"
    assert "AssertionError: the bug" in output.err
    with project.start("shell", "bug", "--", "yes") as flood:
        assert flood.stdout.readline() == "y\n"
        flood.stdout.close()
        assert flood.wait(timeout=30) == 141


def test_the_doctor_looks_inside_the_image(project, index):
    index.add_pypi_torch("2.10.0")
    findings = project.cli("doctor", "--json", "--install-network", "nowhere", status=1).document
    faults = [one["text"] for one in findings["findings"] if one["level"] == "fault"]
    assert faults == [
        "The engine has no network 'nowhere'. Name one with --install-network, such as host."
    ]
    assert {"image", "compiler", "python"} <= {one["subject"] for one in findings["findings"]}
