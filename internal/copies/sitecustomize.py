"""Makes editable installs of a project import from detoks's clone of it. Python loads this file at start-up."""

import os
import sys


def _move(path: str) -> str:
    for origin in os.environ.get("DETOKS_MOVED_FROM", "").splitlines():
        moved = os.environ["DETOKS_MOVED_TO"] + path[len(origin):]
        if (path + "/").startswith(origin + "/") and os.path.exists(moved):
            return moved
    return path


def _redirect() -> None:
    here = os.path.dirname(__file__)
    sys.path[:] = [_move(path) for path in sys.path if path != here]
    # setuptools keeps the folders of some editable installs in a module of its own.
    for name, finder in list(sys.modules.items()):
        if name.startswith("__editable__"):
            packages = getattr(finder, "MAPPING", {})
            packages.update({package: _move(path) for package, path in packages.items()})
            for paths in getattr(finder, "NAMESPACES", {}).values():
                paths[:] = map(_move, paths)


def _load_the_hidden_one() -> None:
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = this


_redirect()
_load_the_hidden_one()
