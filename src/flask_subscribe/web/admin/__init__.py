"""The admin area's routes.

Its views need most of the package, and most web processes never serve one. So each view's module
is loaded by its first request.
"""

import importlib
from collections.abc import Callable
from typing import Any

from ..blueprint import ID
from . import once
from .blueprint import area

__all__ = ["area", "once"]

# The path, the methods, the view's module, and its name, which is the endpoint's too.
_ROUTES = [
    ("", "GET", "overview", "overview"),
    ("/relay", "POST", "overview", "steer_relay"),
    ("/mailings", "GET", "mailings", "mailings"),
    (f"/mailings/<{ID}:id>", "GET", "mailings", "mailing"),
    (f"/mailings/<{ID}:id>", "POST", "mailings", "steer_mailing"),
    (f"/mailings/<{ID}:id>/test", "POST", "mailings", "test_mailing"),
    ("/letters/new", "GET POST", "letters", "letter"),
    (f"/letters/<{ID}:id>", "GET POST", "letters", "edit_letter"),
    (f"/letters/<{ID}:id>/review", "GET POST", "letters", "review_letter"),
    (f"/letters/<{ID}:id>/copy", "POST", "letters", "copy_letter"),
    ("/letters/preview", "POST", "letters", "preview_letter"),
    ("/subscribers", "GET", "subscribers", "subscribers"),
    ("/subscribers/new", "GET POST", "subscribers", "add_subscriber"),
    (f"/subscribers/<{ID}:id>", "GET", "subscribers", "subscriber"),
    (f"/subscribers/<{ID}:id>", "POST", "subscribers", "change_subscriber"),
    ("/import", "GET POST", "import_export", "import_list"),
    ("/export", "GET", "import_export", "export"),
    ("/settings", "GET POST", "settings", "settings"),
    ("/settings/preview", "POST", "settings", "preview"),
    ("/settings/test", "POST", "settings", "send_test"),
]


def _lazy_view(module: str, name: str) -> Callable[..., Any]:
    def view(**arguments: Any) -> Any:
        return getattr(importlib.import_module(f".{module}", __name__), name)(**arguments)

    view.__name__ = view.__qualname__ = name
    return view


for _path, _methods, _module, _name in _ROUTES:
    area.add_url_rule(
        _path,
        view_func=_lazy_view(_module, _name),
        methods=_methods.split(),
        strict_slashes=bool(_path),
    )
