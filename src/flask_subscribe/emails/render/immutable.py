"""Template variables that never change, so that what is rendered from them alone can be kept."""

from typing import Any, NoReturn


class Constant:
    pass


class ConstantDict(dict[str, Any], Constant):
    """Many emails share it, so a change by one template would show in other people's mail."""

    def _refuse(self, *_arguments: Any, **_keywords: Any) -> NoReturn:
        raise TypeError("this variable is shared by all emails, so change a copy of it")

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse
