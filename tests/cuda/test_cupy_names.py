"""Every array-API name and keyword in the source exists in the real CuPy, which needs no driver."""

import ast
import inspect
from functools import reduce
from pathlib import Path

import cupy
import pytest
from array_api_compat import cupy as xp

import flamefold

#: How the source spells a namespace, and what that is on a GPU.
NAMESPACES = {"xp": xp, "namespace": xp, "cuda": cupy.cuda}


def path_from_namespace(node):
    """For `gpu.xp.linalg.qr` or `namespace(x).linalg.qr`, the namespace and the names after it."""
    names = []
    while isinstance(node, ast.Attribute) and node.attr not in NAMESPACES:
        names.insert(0, node.attr)
        node = node.value
    node = node.func if isinstance(node, ast.Call) else node
    root = getattr(node, "id", None) or getattr(node, "attr", None)
    return (root, tuple(names)) if root in NAMESPACES and names else None


def uses():
    """Each name, with the keywords of a call to it."""
    for file in Path(flamefold.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            is_call = isinstance(node, ast.Call)
            target = node.func if is_call else node
            if isinstance(target, ast.Attribute) and (path := path_from_namespace(target)):
                keywords = [keyword.arg for keyword in node.keywords] if is_call else []
                yield *path, tuple(keywords)


USES = sorted(set(uses()))


def test_the_search_finds_each_spelling():
    found = {(root, names) for root, names, _ in USES}
    assert {("xp", ("linalg", "qr")), ("namespace", ("exp",)), ("cuda", ("Stream",))} <= found


def accepted_keywords(function):
    """Those of the function and, if it is a wrapper that hands the rest on, those of CuPy's own."""
    if isinstance(function, cupy.ufunc):
        return {"out", "dtype"}
    own = inspect.signature(function.__init__ if inspect.isclass(function) else function).parameters
    if "kwargs" in own and (inner := getattr(cupy, function.__name__, function)) is not function:
        return set(own) | accepted_keywords(inner)
    return set(own)


@pytest.mark.parametrize(("root", "names", "keywords"), USES, ids=lambda part: str(part))
def test_name(root, names, keywords):
    function = reduce(getattr, names, NAMESPACES[root])
    assert not keywords or set(keywords) <= accepted_keywords(function)
