"""Runs the CUDA cases and the GPU hazards on this machine's GPU, locally and in a container.

It installs and downloads nothing. It briefly takes nearly all of the GPU's memory.
"""

import argparse
import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from contextlib import contextmanager
from pathlib import Path

from repromatrix.backends.docker.engine import Engine, NoEngine
from repromatrix.backends.hardware import nvidia_smi_failure, visible_gpus
from repromatrix.backends.local import LocalBackend
from repromatrix.cases.load import load_corpus
from repromatrix.config import cache_root
from repromatrix.environments.existing import open_interpreter
from repromatrix.model.errors import InputError

HERE = Path(__file__).resolve().parent
CASES = HERE.parents[1] / "cases"
REPROMATRIX = [sys.executable, "-m", "repromatrix"]
HAZARDS = {
    "device-side-assert": ["reproduces"],
    "never-touches-the-gpu": ["not-run"],
    "out-of-memory": ["error"],
    "out-of-memory-is-the-bug": ["reproduces"],
    "plain": ["passes"],
}
HOST_IMAGE = "repromatrix-test:host"
HOST_FILES = ["/usr", "/opt", "/etc/alternatives", "/etc/ld.so.cache"]
FILL_THE_GPU = """
import sys, torch
held = torch.empty(torch.cuda.mem_get_info()[0] - 2**28, dtype=torch.uint8, device="cuda")
print("full", flush=True)
sys.stdin.read()
"""


def run(command, cases, expected, reports):
    """Returns a line for each case whose outcome is none of those expected."""
    arguments = ["--cases", cases, "--case", ",".join(expected), "--reports", reports]
    arguments += ["--cuda", "default", "--rerun", "--json"]
    done = subprocess.run([*command, *arguments], stdout=subprocess.PIPE, text=True)
    found = json.loads(done.stdout)["cases"] if done.stdout else []
    results = {case["id"]: result for case in found for result in case["results"]}
    failures = []
    for name, outcomes in expected.items():
        result = results.get(name, {"outcome": "no result", "reason": "see the output above"})
        outcome = "error" if result.get("later_error") else result["outcome"]
        if outcome not in outcomes:
            reason = result.get("later_error") or result["reason"]
            failures.append(f"{name}: {outcome} and not {' or '.join(outcomes)}: {reason}")
    return failures


@contextmanager
def busy_gpu(python):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([python, "-c", FILL_THE_GPU], text=True, **pipes) as other:
        yield other.stdout.readline() == "full\n"


def check(command, python, reports):
    cases = [case.id for case in load_corpus(CASES).cases.values() if case.device == "cuda"]
    failures = run(command, CASES, {name: ["reproduces", "passes"] for name in cases}, reports)
    with tempfile.TemporaryDirectory() as folder:
        failures += run(command, HERE / "hazards", HAZARDS, f"{folder}/idle")
        with busy_gpu(python) as is_busy:
            busy = run(command, HERE / "hazards", {"plain": ["error"]}, f"{folder}/busy")
    return failures + [f"a busy GPU: {one}" for one in (busy if is_busy else ["cannot fill it"])]


def on_host_files(interpreter):
    """The command for an image that is empty but for links into the folders that are mounted."""
    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w") as tar:
        for path in filter(os.path.islink, ["/bin", "/sbin", "/lib", "/lib64"]):
            tar.add(path)
    path = os.pathsep.join([str(interpreter.executable.parent), *os.get_exec_path()])
    Engine().api.import_image_from_data(
        layer.getvalue(), *HOST_IMAGE.split(":"), changes=[f"ENV PATH={json.dumps(path)}"]
    )
    folders = dict.fromkeys([*HOST_FILES, str(interpreter.base_prefix), str(interpreter.prefix)])
    mounted = os.pathsep.join(filter(os.path.exists, folders))
    # The toolkit and CDI would have to write to /usr.
    python = ["env", "REPROMATRIX_GPU_ACCESS=devices", sys.executable]
    return [*python, HERE / "with_host_files.py", mounted, "run", "--image", HOST_IMAGE]


def main():
    parser = argparse.ArgumentParser(prog="nox -s gpu --", description=__doc__)
    parser.add_argument("--interpreter", default="python3", help="a Python with a CUDA torch")
    parser.add_argument("--image", help="an image with a CUDA torch, in place of this machine's")
    parser.add_argument("--reports", default="reports/gpu", help="where the cases' results go")
    options = parser.parse_args()
    if not (gpus := visible_gpus()):
        sys.exit(f"There is no GPU to test on: {nvidia_smi_failure() or 'nvidia-smi lists none'}.")
    # One GPU, so that the attempts get the one that is made busy.
    os.environ["CUDA_VISIBLE_DEVICES"] = gpus[0].uuid
    try:
        found = open_interpreter(LocalBackend(cache_root()), options.interpreter)[0].interpreter
    except InputError as error:
        sys.exit(str(error))

    python, reports = found.executable, Path(options.reports)
    local = [*REPROMATRIX, "run", "--backend", "local", "--interpreter", python]
    failures = [f"locally: {one}" for one in check(local, python, reports / "local")]
    try:
        named = [*REPROMATRIX, "run", "--image", options.image]
        command = [*(named if options.image else on_host_files(found)), "--backend", "docker"]
        confined = check(command, python, reports / "container")
    except NoEngine as error:
        confined = [f"nothing ran: {error}"]
    failures += [f"in a container: {one}" for one in confined]
    if failures:
        sys.exit("\n".join(f"FAILED {one}" for one in failures))
    print(f"Every CUDA case and GPU hazard went as expected on the {gpus[0].name}.")


if __name__ == "__main__":
    main()
