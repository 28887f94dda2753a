"""Writing the archive's files."""

import json


def write(path, content):
    if isinstance(content, str):
        content = content.encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def write_json(path, content):
    write(path, json.dumps(content, indent=1))
