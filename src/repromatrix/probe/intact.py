"""Fails if a file of one of the named packages is not that package's own."""

import base64
import hashlib
import sys
from importlib import metadata

for name in sys.argv[1:]:
    for file in metadata.files(name) or ():
        if file.hash and file.suffix == ".py":
            digest = hashlib.new(file.hash.mode, file.read_binary()).digest()
            if base64.urlsafe_b64encode(digest).decode().rstrip("=") != file.hash.value:
                sys.exit(f"{file} is another package's copy, and not that of {name}")
