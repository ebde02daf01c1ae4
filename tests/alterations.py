"""Saved files in which one value of the manifest is changed or removed."""

import json
import random
import zipfile

REMOVED = object()
VALUES = [REMOVED, None, "x", -1, [], [1.5], {"map": []}, {"array": "array0"}]


def _places(node):
    """Each list or dictionary below the node, with each of its keys."""
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    for key in keys:
        yield node, key
        yield from _places(node[key])


def alterations(source, path, count):
    """Write so many altered copies of `source` to `path`, pausing after each."""
    with zipfile.ZipFile(source) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    draw = random.Random(0).choice
    for _ in range(count):
        manifest = json.loads(members["manifest.json"])
        (node, key), value = draw(list(_places(manifest["content"]))), draw(VALUES)
        if value is REMOVED:
            del node[key]
        else:
            node[key] = value
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in (members | {"manifest.json": json.dumps(manifest)}).items():
                archive.writestr(name, content)
        yield
