"""Where the cache is. Apart from `supply`, which is slow to import."""

import os
from pathlib import Path

import platformdirs


def cache_root() -> Path:
    chosen = os.environ.get("REPROMATRIX_CACHE_DIR") or platformdirs.user_cache_dir("repromatrix")
    return Path(chosen).expanduser().resolve()
