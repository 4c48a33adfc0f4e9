"""Building, pushing and pulling images, and the runner image."""

import io
import json
import os
import shutil
import socket
import subprocess
import sys
import tarfile
import zipfile

import pytest
from uv import find_uv_bin

from repromatrix.backends.docker.images import archive
from support.engine import ENGINE_VARIABLES, derive_image
from support.workspace import FIXED_IN_2_11, REPOSITORY, Workspace, script, wait_until

# A base with only what the build calls, since pushing a real compiler takes half a minute.
TINY_BASE = """
RUN mkdir /tiny /tiny/tmp && for tool in /bin/sh /bin/rm /bin/grep /usr/bin/install; do \\
        cp --parents $tool $(ldd $tool | grep -o '/[^ ]*') /tiny; done \\
 && for tool in g++ python3 uv; do \\
        printf '#!/bin/sh\\necho %s' "$(uv --version | cut -d' ' -f2)" >/tiny/bin/$tool; done \\
 && chmod +x /tiny/bin/* && cp --parents /etc/passwd /etc/group /tiny
FROM scratch
COPY --from=0 /tiny /
"""


@pytest.fixture
def builder(engine, tmp_path):
    """With the user's own indexes, from which the images get uv and our dependencies."""
    return Workspace(tmp_path / "builder", os.environ | ENGINE_VARIABLES)


@pytest.fixture
def registry(tmp_path):
    if not shutil.which("docker-registry"):
        pytest.skip("needs docker-registry")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    storage = {"filesystem": {"rootdirectory": str(tmp_path / "registry")}}
    config, log = tmp_path / "registry.yaml", tmp_path / "registry.log"
    config.write_text(json.dumps({"version": "0.1", "storage": storage, "http": {"addr": address}}))
    with (
        log.open("w") as output,
        subprocess.Popen(["docker-registry", "serve", config], stdout=output, stderr=output) as it,
    ):
        wait_until(lambda: "listening on" in log.read_text())
        yield f"{address}/repromatrix"
        it.terminate()


def test_an_image_is_built_once_and_again_when_its_base_changes(builder, engine):
    def build(marker):
        base = derive_image(engine, "repromatrix-test:moving", f"ENV MARKER={marker}")
        output = builder.cli("images", "cell", "--base-image", base)
        variables = engine.engine.api.inspect_image(output.out.strip())["Config"]["Env"]
        return "Building" in output.err, f"MARKER={marker}" in variables

    first, second = os.urandom(4).hex(), os.urandom(4).hex()
    assert [build(first), build(first), build(second)] == [
        (True, True),
        (False, True),
        (True, True),
    ]


def test_an_image_is_pushed_and_then_pulled_in_place_of_a_build(builder, engine, registry):
    api = engine.engine.api
    marker = f"ENV MARKER={os.urandom(4).hex()}"
    base = derive_image(engine, "repromatrix-test:pushed", TINY_BASE + marker)
    arguments = ["images", "cell", "--base-image", base, "--registry", registry]
    assert "Cannot pull" in builder.cli(*arguments, "--pull", status=3).err
    remote = builder.cli(*arguments, "--push").out.strip()
    local, pushed = f"repromatrix:{remote.rpartition(':')[2]}", api.inspect_image(remote)["Id"]
    for name in (remote, local):
        api.remove_image(name, noprune=True)
    output = builder.cli(*arguments)
    assert ("Building" in output.err, api.inspect_image(local)["Id"]) == (False, pushed)


def test_a_base_that_cannot_be_pulled_stops_the_run(project, closed_port):
    project.case("bug", FIXED_IN_2_11)
    base = f"{closed_port.removeprefix('http://')}/base"
    errors = project.cli("run", "--backend", "auto", "--base-image", base, status=3).err
    assert f"Cannot pull the image {base}" in errors
    assert "--base-image" in errors
    assert not list(project.folder.glob("reports/results/*/torch*"))


def test_a_failed_build_says_why_and_keeps_no_password(project, engine, index):
    mirror = index.url.replace("//", "//me:secret@") + "/pypi"
    base = derive_image(
        engine, "repromatrix-test:mirror", "RUN rm /usr/local/bin/uv\nLABEL marker=mirror"
    )
    errors = project.cli(
        "images", "cell", "--base-image", base, UV_DEFAULT_INDEX=mirror, status=3
    ).err
    assert "No matching distribution found for uv" in errors
    assert "/pypi/uv/" in index.requests
    assert "secret" not in errors
    stages = {"label": "repromatrix.fetch"}, {"label": "marker=mirror"}
    found = [set(engine.engine.api.images(all=True, quiet=True, filters=one)) for one in stages]
    assert found[1]
    assert found[0].isdisjoint(found[1])


def test_the_installed_package_builds_a_runner_image_in_which_nox_runs(
    builder, engine, index, tmp_path
):
    subprocess.run(
        [find_uv_bin(), "build", "-q", "--wheel", "-o", tmp_path, REPOSITORY], check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "installed")
    installed = {"PYTHONPATH": str(tmp_path / "installed")}
    where = [sys.executable, "-c", "import repromatrix; print(repromatrix.__file__)"]
    assert str(tmp_path) in subprocess.check_output(where, env=builder.env | installed, text=True)
    image = builder.cli("images", "runner", **installed).out.strip()

    index.add_torch("2.10.0", "2.11.0")
    api = engine.engine.api
    container = api.create_container(
        image,
        user="1234",
        environment={
            "REPROMATRIX_TORCH_INDEX": f"{index.url}/whl",
            "UV_DEFAULT_INDEX": f"{index.url}/pypi",
            "UV_PYTHON_DOWNLOADS": "never",
        },
        host_config=api.create_host_config(network_mode="host"),
    )
    try:
        files = {
            "noxfile.py": (REPOSITORY / "noxfile.py").read_bytes(),
            "matrix.yaml": b"torch: [2.10, 2.11]",
            "cases/bug.py": script(FIXED_IN_2_11).encode(),
        }
        api.put_archive(container, "/project", archive(files))
        api.start(container)
        assert api.wait(container)["StatusCode"] == 0, api.logs(container).decode()
        chunks, _ = api.get_archive(container, "/project/reports/status.json")
        with tarfile.open(fileobj=io.BytesIO(b"".join(chunks))) as tar:
            (case,) = json.load(tar.extractfile("status.json"))["cases"]
    finally:
        api.remove_container(container, force=True)
        api.remove_image(image)
    assert case["summary"] == "Fixed in 2.11.0; reproduces on 2.10.0."
