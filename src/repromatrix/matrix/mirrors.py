"""Where packages come from, by the user's own uv and pip settings."""

import configparser
import os
import tomllib
from pathlib import Path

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
        pypi=_variable("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL")
        or _uv_default_index()
        or _pip_setting("index-url"),
        certificates=_variable("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "CURL_CA_BUNDLE")
        or _pip_setting("cert"),
        proxies=tuple(item for item in os.environ.items() if item[0].lower() in _PROXY_VARIABLES),
    )


def _variable(*names: str) -> str | None:
    return next((os.environ[name] for name in names if os.environ.get(name)), None)


def _config_files(name: str) -> list[Path]:
    """Most specific first."""
    user = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return [Path(folder, name) for folder in (user, "/etc/xdg", "/etc")]


def _uv_default_index() -> str | None:
    for path in _config_files("uv/uv.toml"):
        try:
            config = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except (OSError, ValueError):
            continue
        urls = [index.get("url") for index in config.get("index", []) if index.get("default")]
        urls += [config.get("pip", {}).get("index-url"), config.get("index-url")]
        if url := next(filter(None, urls), None):
            return str(url)
    return None


def _pip_setting(key: str) -> str | None:
    paths = [*_config_files("pip/pip.conf"), os.path.expanduser("~/.pip/pip.conf"), "/etc/pip.conf"]
    for path in [os.environ.get("PIP_CONFIG_FILE", ""), *paths]:
        parser = configparser.RawConfigParser()
        try:
            parser.read(str(path), encoding="utf-8-sig")
        except (configparser.Error, ValueError):
            continue
        for section in ("install", "global"):
            if value := parser.get(section, key, fallback=None):
                return value
    return None
