"""The command line. It only parses options and prints."""

import gc

# Imports and a large store make many objects that all stay. By default, looking for garbage among
# them takes a fifth of the time of `--help` and `status` (benchmarks/store_scale.py).
gc.set_threshold(50_000)
