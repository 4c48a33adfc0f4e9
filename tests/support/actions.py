"""Plays GitHub Actions: runs a workflow file's own steps, each job in a folder of its own.

It knows the expressions and the actions that our workflows use, and fails on any other.
"""

import fnmatch
import itertools
import json
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from support.workspace import REPOSITORY


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@invalid"]
    command = ["git", *identity, *map(str, arguments)]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def evaluate(expression, context):
    def look_up(path):
        value = context
        for key in path.split("."):
            value = value.get(key, "") if isinstance(value, dict) else ""
        return value

    def translate(token):
        words = {"&&": " and ", "||": " or ", "!": " not "}
        if token[0] in words or token[0].startswith("'"):
            return words.get(token[0], token[0])
        assert token[0].partition(".")[0] in context, token[0]
        return f"look_up({token[0]!r})"

    code = re.sub(r"'[^']*'|&&|\|\||!(?!=)|\b[a-z][\w.-]*\b(?!\()", translate, expression)
    functions = {"always": lambda: True, "cancelled": lambda: False, "look_up": look_up}
    return eval(code.strip(), functions | {"fromJSON": json.loads, "toJSON": json.dumps})


def fill(text, context):
    return re.sub(r"\$\{\{(.*?)\}\}", lambda m: str(evaluate(m[1], context)), str(text))


def should_run(item, context, all_is_well):
    condition = item.get("if", "").removeprefix("${{").removesuffix("}}")
    overrides = re.search(r"always\(\)|cancelled\(\)", condition)
    return (all_is_well or overrides) and (not condition or evaluate(condition, context))


@dataclass
class WorkflowRun:
    folder: Path
    origin: Path
    env: dict
    inputs: dict = field(default_factory=dict)
    variables: dict = field(default_factory=dict)
    event: str = "schedule"
    # Of each job that ran, by its name: its runner, and what it printed.
    runners: dict = field(default_factory=dict)
    logs: dict = field(default_factory=dict)
    failed: list = field(default_factory=list)
    summary: str = ""
    deployed: Path | None = None

    def execute(self, name, only=None):
        self.workflow = yaml.safe_load((REPOSITORY / ".github/workflows" / name).read_text())
        self.numbers, finished = itertools.count(), {}
        for key, job in self.workflow["jobs"].items():
            wanted = job.get("needs", [])
            needs = {n: finished[n] for n in ([wanted] if isinstance(wanted, str) else wanted)}
            github = {"token": "a-token-for-the-test", "run_attempt": 1, "event_name": self.event}
            context = {"needs": needs, "inputs": self.inputs, "vars": self.variables}
            context |= {"github": github, "matrix": {}, "steps": {}}
            is_well = all(need["result"] == "success" for need in needs.values())
            finished[key] = {"result": "skipped", "outputs": {}}
            if key == (only or key) and should_run(job, context, is_well):
                finished[key] = self.run_matrix(key, job, context)
        return self

    def run_matrix(self, key, job, context):
        entries = [{}]
        if "strategy" in job:
            entries = evaluate(job["strategy"]["matrix"]["include"][3:-2], context)
            assert 0 < len(entries) <= 256
        result, outputs = "success", {}
        for entry in entries:
            own = context | {"matrix": entry, "steps": {}}
            name = fill(job.get("name", key), own)
            self.runners[name], self.logs[name] = fill(job["runs-on"], own), ""
            if not self.run_job(name, job, own) and not job.get("continue-on-error"):
                result = "failure"
                self.failed.append(name)
            outputs = {output: fill(text, own) for output, text in job.get("outputs", {}).items()}
        return {"result": result, "outputs": outputs}

    def run_job(self, name, job, context):
        home = self.folder / f"job-{next(self.numbers)}"
        (home / "work").mkdir(parents=True)
        is_well = True
        for step in job["steps"]:
            if not should_run(step, context, is_well):
                continue
            if "run" in step:
                is_well &= self.run_script(name, step, context, home)
            else:
                action = step["uses"].partition("@")[0].partition("/")[2].replace("-", "_")
                options = {key: fill(text, context) for key, text in step.get("with", {}).items()}
                getattr(self, action)(home, options)
        return is_well

    def run_script(self, name, step, context, home):
        assert "${{" not in step["run"], "an expression in a script would be spliced into it"
        declared = self.workflow.get("env", {}) | step.get("env", {})
        files = {"GITHUB_OUTPUT": home / "output", "GITHUB_STEP_SUMMARY": home / "summary"}
        for path in files.values():
            path.write_text("")
        env = self.env | {key: fill(text, context) for key, text in declared.items()}
        env |= {key: str(path) for key, path in files.items()} | {"GITHUB_ACTIONS": "true"}
        env |= {"PATH": f"{home}:{env['PATH']}", "REPROMATRIX_CACHE_DIR": str(home / "cache")}
        done = subprocess.run(
            ["bash", "-e", "-c", step["run"]],
            cwd=home / "work",
            env=env,
            capture_output=True,
            text=True,
        )
        self.logs[name] += done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        outputs = (line.split("=", 1) for line in files["GITHUB_OUTPUT"].read_text().splitlines())
        context["steps"][step.get("id")] = {"outputs": dict(outputs)}
        self.summary += files["GITHUB_STEP_SUMMARY"].read_text()
        return done.returncode == 0

    def checkout(self, home, options):
        depth = options.get("fetch-depth", 1)
        git(home, "clone", "--depth", depth, "--branch", "main", self.origin.as_uri(), "work")

    def setup_uv(self, home, options):
        """Its uvx runs the nox that the tests have, which has this checkout's repromatrix."""
        script = f'#!/bin/sh\nshift\nNOX_SCRIPT_MODE=none exec {sys.executable} -m nox "$@"\n'
        (home / "uvx").write_text(script)
        (home / "uvx").chmod(0o755)

    def upload_artifact(self, home, options):
        root, *excluded = (home / "work" / line.lstrip("!") for line in options["path"].split())
        target = self.folder / "artifacts" / options["name"]
        assert not target.exists(), "an artifact's name must be unique"
        for path in root.rglob("*"):
            if path.is_file() and not set(excluded) & set(path.parents):
                (target / path.relative_to(root)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(path, target / path.relative_to(root))

    def download_artifact(self, home, options):
        assert options["merge-multiple"] == "True"
        for artifact in self.folder.glob("artifacts/*"):
            if fnmatch.fnmatch(artifact.name, options["pattern"]):
                shutil.copytree(artifact, home / "work" / options["path"], dirs_exist_ok=True)

    upload_pages_artifact = upload_artifact

    def deploy_pages(self, home, options):
        self.deployed = self.folder / "artifacts" / options["artifact_name"]

    @property
    def site(self):
        return self.folder / "artifacts/report-1"

    @property
    def status(self):
        return json.loads((self.site / "status.json").read_text())

    def jobs(self, kind):
        return [name.partition(" ")[2] for name in self.logs if name.startswith(f"{kind} ")]
