"""Where the cache is."""

from repromatrix.config import cache_root

__all__ = ["cache_root"]
