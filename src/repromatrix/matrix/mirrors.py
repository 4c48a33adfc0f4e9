"""Where packages come from, by the user's own uv and pip settings."""

import configparser
import itertools
import os
import re
import sys
import tomllib
from pathlib import Path
from urllib.parse import quote

from platformdirs.unix import Unix

from repromatrix.model.errors import InputError
from repromatrix.model.mirrors import PYTORCH_INDEX, Mirrors
from repromatrix.model.text import hide_credentials

_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")


def read_mirrors() -> Mirrors:
    pytorch = os.environ.get("REPROMATRIX_TORCH_INDEX", "").strip().rstrip("/") or PYTORCH_INDEX
    if pytorch.lower() != "pypi" and not pytorch.startswith(("http://", "https://")):
        raise InputError(
            f"REPROMATRIX_TORCH_INDEX: '{hide_credentials(pytorch)}' is not an http(s) URL. "
            f"Name a mirror of {PYTORCH_INDEX}, or `pypi` to skip that index."
        )
    timeout = os.environ.get("UV_HTTP_TIMEOUT", "")
    return Mirrors(
        patience=int(timeout) if timeout.isdecimal() and int(timeout) else Mirrors.patience,
        pytorch=None if pytorch.lower() == "pypi" else pytorch,
        pypi=_with_login(
            _variable("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL")
            or _uv_default_index()
            or _pip_setting("index-url")
        ),
        certificates=_variable("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "CURL_CA_BUNDLE")
        or _pip_setting("cert"),
        proxies=tuple(item for item in os.environ.items() if item[0].lower() in _PROXY_VARIABLES),
    )


def _variable(*names: str) -> str | None:
    return next((os.environ[name] for name in names if os.environ.get(name)), None)


def _with_login(index: str | None) -> str | None:
    """uv's `NAME=URL`, as a URL with the login that uv would find for that name."""
    named = re.fullmatch(r"([\w.-]+)=(\w+://)(.*)", index or "")
    if not named:
        return index
    prefix = "UV_INDEX_" + re.sub(r"\W", "_", named[1]).upper()
    user, password = (
        quote(_variable(f"{prefix}_{key}") or "", "") for key in ("USERNAME", "PASSWORD")
    )
    return named[2] + f"{user}:{password}@" * bool(password and "@" not in named[3]) + named[3]


def _uv_default_index() -> str | None:
    folders = [*Unix("uv", multipath=True).iter_config_paths(), Path("/etc/uv")]
    usual = [] if _variable("UV_NO_CONFIG") else [folder / "uv.toml" for folder in folders]
    for path in [Path(named)] if (named := _variable("UV_CONFIG_FILE")) else usual:
        try:
            config = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except (OSError, ValueError):
            continue
        defaults = [index for index in config.get("index", []) if index.get("default")]
        urls: list[object] = [
            f"{index.get('name', 'default')}={index.get('url')}" for index in defaults
        ]
        urls += [config.get("pip", {}).get("index-url"), config.get("index-url")]
        if url := next(filter(None, urls), None):
            return str(url)
    return None


def _pip_setting(key: str) -> str | None:
    named = os.environ.get("PIP_CONFIG_FILE", "")
    user, *system = (p / "pip.conf" for p in Unix("pip", multipath=True).iter_config_paths())
    # As pip ranks them.
    usual = [Path(sys.prefix, "pip.conf"), user, "~/.pip/pip.conf", "/etc/pip.conf", *system]
    for path in [] if named == os.devnull else [named, *map(str, usual)]:
        parser = configparser.RawConfigParser()
        try:
            parser.read(os.path.expanduser(path), encoding="utf-8-sig")
        except (configparser.Error, ValueError):
            continue
        for section, name in itertools.product(("install", "global"), (key, key.replace("-", "_"))):
            if value := parser.get(section, name, fallback=None):
                return value
    return None
