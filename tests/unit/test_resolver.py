"""Across a change only torch differs, wherever its requirements allow."""

import sys
from dataclasses import replace

import pytest

from repromatrix.backends.local import LocalBackend
from repromatrix.environments.interpreters import Interpreters
from repromatrix.environments.resolver import Resolver
from repromatrix.environments.uv import Uv
from repromatrix.matrix.index import Indexes
from repromatrix.matrix.online import OnlineCatalog
from repromatrix.model.cell import Cell
from repromatrix.model.mirrors import Mirrors
from repromatrix.store.files import Store
from support.workspace import PYTHON


@pytest.fixture
def resolve(index, tmp_path):
    """Each call is a run of its own, on one store."""
    mirrors = Mirrors(f"{index.url}/whl", f"{index.url}/pypi")
    backend = LocalBackend(tmp_path / "cache")
    interpreters = Interpreters(backend, Uv(backend, mirrors))

    def packages(torch, *requirements):
        indexes = Indexes(mirrors)
        resolver = Resolver(indexes, Store(tmp_path / "results"), sys.platform, refresh=False)
        wheel = OnlineCatalog(indexes).wheel_for(Cell(torch, PYTHON, "cpu"))
        return dict(resolver.resolve(wheel, tuple(sorted(requirements)), interpreters).packages)

    return packages


def publish(index, version, *names):
    for name in names:
        index.add(name, version)


def test_indirect_packages_and_torchs_own_are_held(index, resolve):
    index.add_torch("2.10.0", "2.11.0", requires=["filelock"])
    index.add("outer", "1.0", requires=["inner"])
    publish(index, "1.0", "inner", "filelock")
    before = resolve("2.10.0", "outer")
    publish(index, "2.0", "inner", "filelock")
    assert resolve("2.11.0", "outer") == before | {"torch": "2.11.0+cpu"}
    assert resolve("2.11.0")["filelock"] == "1.0"


def test_one_releases_pin_reaches_only_its_neighbours(index, resolve):
    index.add_torch("2.5.0", requires=["sympy==1.0"])
    index.add_torch("2.4.0", "2.8.0", requires=["sympy"])
    index.add_torch("2.7.0", requires=["sympy>1.0"])
    publish(index, "1.0", "sympy")
    publish(index, "2.0", "sympy")
    order = ("2.7.0", "2.5.0", "2.8.0", "2.4.0")
    assert [resolve(torch)["sympy"] for torch in order] == ["2.0", "1.0", "2.0", "1.0"]


def test_what_goes_with_torch_moves_with_it(index, resolve):
    index.add_torch("2.10.0", "2.11.0", requires=["nvidia-nvjitlink", "triton"])
    names = ("nvidia-nvjitlink", "triton", "torchaudio", "nvidia-ml-py")
    publish(index, "1.0", *names)
    resolve("2.10.0", "torchaudio", "nvidia-ml-py")
    publish(index, "2.0", *names)
    after = resolve("2.11.0", "torchaudio", "nvidia-ml-py")
    assert [after[name] for name in names] == ["2.0", "2.0", "2.0", "1.0"]


def test_an_extra_pin_moves_nothing_else(index, resolve):
    index.add_torch("2.10.0")
    index.add("outer", "1.0", requires=["inner", "other"])
    publish(index, "1.0", "inner", "other")
    before = resolve("2.10.0", "outer")
    publish(index, "2.0", "inner", "other")
    index.add("outer", "2.0", requires=["inner", "other"])
    assert resolve("2.10.0", "outer", "inner==2.0") == before | {"inner": "2.0"}


def test_vary_versions_share_the_rest_and_another_case_starts_afresh(index, resolve):
    index.add_torch("2.10.0")
    for version in ("1.0", "2.0"):
        index.add("outer", version, requires=["inner"])
    publish(index, "1.0", "inner")
    resolve("2.10.0", "outer==1.0")
    publish(index, "2.0", "inner")
    assert resolve("2.10.0", "outer==2.0")["inner"] == "1.0"
    assert resolve("2.10.0", "outer")["inner"] == "2.0"


def test_a_version_of_another_python_is_kept_only_if_it_has_a_wheel(index, resolve, tmp_path):
    index.add_torch("2.10.0", "2.11.0", requires=["compiled", "pure"])
    publish(index, "1.0", "compiled", "pure")
    resolve("2.10.0")
    store = Store(tmp_path / "results")
    (first,) = store.records
    store.remove(store.files_of({"2.10.0"}))
    store.add(replace(first, cell=Cell("2.10.0", "3.8", "cpu")))
    del index.files["/pypi/compiled/compiled-1.0-py3-none-any.whl"]
    index.files["/pypi/compiled/compiled-1.0.tar.gz"] = b"cannot be built"
    publish(index, "2.0", "compiled", "pure")
    after = resolve("2.11.0")
    assert (after["compiled"], after["pure"]) == ("2.0", "1.0")
