"""`doctor`, `images`, `gc` and `init`: the commands that set up and maintain."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from rich.text import Text
from typer import Argument, Option

from repromatrix.backends.settings import BackendSettings
from repromatrix.cli import options as o
from repromatrix.cli.console import say, show, show_json
from repromatrix.cli.exits import finish
from repromatrix.commands.doctor import cells_to_check, examine
from repromatrix.commands.gc import KEPT_NIGHTLIES, environment_caches, old_nightlies
from repromatrix.commands.images import KINDS, get_images
from repromatrix.commands.init import set_up, set_up_tests
from repromatrix.model.errors import InputError
from repromatrix.model.text import count, format_size, printable
from repromatrix.report.terminal import plain_table

_STYLES = {"ok": "green", "warning": "yellow", "fault": "bold red"}


def doctor(
    where: o.BackendOptions,
    matrix: o.MatrixFile = None,
    profile: o.Profile = None,
    torch: o.Torch = None,
    python: o.Python = None,
    cuda: o.Cuda = None,
    json: o.Json = False,
) -> None:
    """Check this machine's Docker, GPU, compiler, Pythons, indexes and disk.

    It installs nothing. For example:
      repromatrix doctor --torch latest --cuda default
    """
    cells = cells_to_check(matrix, profile, o.axes(torch, python, cuda))
    checks = list(examine(where.settings(), cells))
    if json:
        show_json({"findings": list(map(asdict, checks))})
    else:
        table = plain_table("check", "result", "detail")
        for one in checks:
            level = Text(one.level, _STYLES[one.level])
            table.add_row(one.subject, level, Text(printable(one.text)))
        show(table)
    finish(is_good=all(check.level != "fault" for check in checks))


def images(
    docker: o.DockerOptions,
    kinds: Annotated[
        o.Words, Argument(metavar="cell|runner", help="Get only this image, in place of both.")
    ] = None,
    nvcc: Annotated[
        o.Words, Option(metavar="A,B", help="Also get an image with nvcc for these CUDA versions.")
    ] = None,
    registry: Annotated[
        str, Option(metavar="REPOSITORY", help="Look in this repository before building an image.")
    ] = "",
    push: Annotated[bool, Option("--push", help="Push the images to the registry.")] = False,
    pull: Annotated[bool, Option("--pull", help="Pull the images, and never build them.")] = False,
    json: o.Json = False,
) -> None:
    """Build the Docker images that are missing, and print their names.

    Attempts run in the `cell` image, and the `runner` image holds repromatrix too. For example:
      repromatrix images cell --nvcc 12.8
      repromatrix images --registry ghcr.io/me/repromatrix --push
    """
    settings = BackendSettings.read("docker", docker.base_image, docker.install_network, registry)
    wanted = [kind.lower() for kind in kinds or KINDS]
    names = get_images(settings, wanted, o.axes(cuda=nvcc).cuda, push, pull, say)
    if json:
        show_json({"images": names})
    else:
        show("\n".join(names.values()))


def gc(
    folders: o.Folders,
    where: o.BackendOptions,
    yes: Annotated[
        bool, Option("--yes/--dry-run", help="Remove what is listed, or only list it.")
    ] = False,
    keep_nightlies: Annotated[
        int, Option(min=0, metavar="N", help="Keep the results of this many newest nightlies.")
    ] = KEPT_NIGHTLIES,
) -> None:
    """Free cached environments, and the results of old nightlies that no verdict needs.

    Without --yes, it only lists them. For example:
      repromatrix gc --yes --keep-nightlies 30
    """
    verb = "Removing" if yes else "Would remove"
    for cache in environment_caches(where.settings(), say):
        builds, size = cache.unused_builds(), cache.size()
        show(f"{verb} downloads and {count(len(builds), 'torch build')} from {cache.name}:")
        for build in builds:
            show(f"  {build.rpartition('-')[0]}")
        if yes:
            cache.free()
            show(f"  {format_size(size - cache.size())} freed")
        else:
            show(f"  up to {format_size(size)}")

    if (folders.reports / "results").is_dir():
        try:
            project = folders.open()
            files = old_nightlies(project, keep_nightlies)
        except InputError as problem:
            say(f"warning: {problem}", "yellow")
        else:
            show(f"{verb} {count(len(files), 'results file')} of old nightlies.")
            for cell in sorted({path.stem for path in files}):
                show(f"  {cell}")
            if yes:
                project.store.remove(files)
    if not yes:
        say("Nothing was removed. Add --yes to remove it.")


def init(
    folder: Annotated[Path, Argument(metavar="DIR", help="Set up this repository.")] = Path(),
    source: Annotated[
        str, Option(metavar="URL", help="Have CI install repromatrix from this address.")
    ] = "",
    tests: Annotated[
        bool, Option("--tests", help="Write only a workflow that runs the project's test suite.")
    ] = False,
) -> None:
    """Give a repository a matrix, an example case, a noxfile and a GitHub workflow.

    It overwrites nothing. For example:
      repromatrix init ../my-library
      repromatrix init --tests
    """
    was_written, warning = (set_up_tests if tests else set_up)(folder, source)
    for name, is_new in was_written.items():
        show(f"{'Wrote' if is_new else 'Kept '} {folder / name}")
    if warning:
        say(warning, "yellow")
    if tests:
        say("Next: `repromatrix test`. Add the options that your suite needs to the workflow too.")
    else:
        say("Next: `repromatrix run`, and then put your own scripts in cases/.")
        say("For a workflow that runs your own test suite, use `repromatrix init --tests`.")
