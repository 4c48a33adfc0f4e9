"""repromatrix images"""

from typing import Annotated

from typer import Argument, Option

from repromatrix.backends.docker.backend import Docker
from repromatrix.backends.docker.images import name_of
from repromatrix.backends.docker.recipes import cell_recipe, runner_recipe
from repromatrix.backends.settings import BackendSettings
from repromatrix.cli import options as o
from repromatrix.cli.console import LineProgress, show
from repromatrix.environments.location import cache_root
from repromatrix.matrix.axes import parse_flags
from repromatrix.matrix.mirrors import read_mirrors
from repromatrix.model.errors import InputError, suggest
from repromatrix.report.document import FORMAT, as_json

_KINDS = ("cell", "runner")


def images(
    kinds: Annotated[
        list[str] | None, Argument(metavar="[cell|runner]...", help="By default, both.")
    ] = None,
    nvcc: Annotated[
        list[str] | None, Option(metavar="A,B", help="Also the nvcc image of these CUDA builds.")
    ] = None,
    base_image: o.BaseImage = "",
    install_network: o.InstallNetwork = "",
    registry: Annotated[
        str, Option(metavar="REPOSITORY", help="Tried before building, as ghcr.io/me/repromatrix.")
    ] = "",
    push: Annotated[bool, Option("--push", help="Push them to the registry.")] = False,
    pull: Annotated[bool, Option("--pull", help="Pull them, and never build.")] = False,
    json: o.Json = False,
) -> None:
    """Build the Docker images that are missing, and print their names."""
    wanted = [kind.lower() for kind in kinds or _KINDS]
    for kind in sorted(set(wanted).difference(_KINDS)):
        raise InputError(f"There is no image '{kind}'. {suggest(kind, _KINDS)}")
    builds = parse_flags({"torch": [], "python": [], "cuda": nvcc or []}).cuda
    if {"cpu", "default"}.intersection(builds):
        raise InputError("--nvcc takes CUDA versions. Write it like 12.8.")
    settings = BackendSettings.read("docker", base_image, install_network, registry)
    if (push or pull) and not settings.registry:
        raise InputError("--push and --pull need a repository. Name one with --registry.")

    docker = Docker(settings, read_mirrors(), cache_root(), LineProgress().doing)
    recipes = {"cell": cell_recipe(settings.base_image)}
    if "runner" in wanted:
        recipes["runner"] = runner_recipe(name_of(recipes["cell"]))
    recipes |= {f"nvcc-{cuda}": cell_recipe(docker.nvcc_base(cuda)) for cuda in builds}

    names = {}
    for kind, recipe in recipes.items():
        if pull:
            docker.images.pull(recipe)
        else:
            docker.images.get(recipe)
        if kind != "cell" or kind in wanted:
            names[kind] = docker.images.push(recipe) if push else name_of(recipe)
    if json:
        print(as_json({"format": FORMAT, "images": names}), end="")
    else:
        show("\n".join(names.values()))
