import os

import pytest

from repromatrix.matrix.mirrors import read_mirrors
from repromatrix.model.errors import InputError
from repromatrix.model.text import parse_size


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {"XDG_CONFIG_HOME": str(tmp_path), "HOME": str(tmp_path)})
    return tmp_path


def test_the_users_pip_mirror_and_certificate_are_honoured(config):
    (config / "pip").mkdir()
    (config / "pip/pip.conf").write_text("[global]\nindex-url = http://a.test/%7E\ncert = /ca.pem")
    assert (read_mirrors().pypi, read_mirrors().certificates) == ("http://a.test/%7E", "/ca.pem")
    (config / "uv").mkdir()
    (config / "uv/uv.toml").write_text('[[index]]\nurl = "http://b.test"\ndefault = true')
    assert read_mirrors().pypi == "http://b.test"
    os.environ["PIP_INDEX_URL"] = "http://c.test"
    assert read_mirrors().pypi == "http://c.test"


def test_a_torch_index_that_is_no_url_is_refused(config):
    os.environ["REPROMATRIX_TORCH_INDEX"] = "pipy"
    with pytest.raises(InputError, match="or `pypi`"):
        read_mirrors()


@pytest.mark.parametrize(
    ("text", "size"), [("20GB", 20 * 10**9), ("1.5 g", 15 * 10**8), ("2MiB", 2 * 2**20)]
)
def test_sizes(text, size):
    assert parse_size(text, "--max-disk") == size


@pytest.mark.parametrize("text", ["20", "lots", "0GB", "-1GB"])
def test_a_size_needs_a_unit_and_an_amount(text):
    with pytest.raises(InputError, match="Write it like 20GB"):
        parse_size(text, "--max-disk")


def test_a_named_index_gets_the_login_that_uv_would_give_it(monkeypatch):
    monkeypatch.setenv("UV_DEFAULT_INDEX", "our-mirror=https://mirror.test/simple")
    monkeypatch.setenv("UV_INDEX_OUR_MIRROR_USERNAME", "me")
    monkeypatch.setenv("UV_INDEX_OUR_MIRROR_PASSWORD", "a/b")
    assert read_mirrors().pypi == "https://me:a%2Fb@mirror.test/simple"
