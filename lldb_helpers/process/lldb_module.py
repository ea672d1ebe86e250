"""The `lldb` module, imported at its first use.

Every layer above imports this package for its types. Since it loads without lldb, so do they, and
their logic can be tested over bytes. Only this package and `engines.expr` may use it.
"""

import importlib
from typing import TYPE_CHECKING, Any


class _Deferred:
    def __getattr__(self, name: str) -> Any:
        return getattr(importlib.import_module("lldb"), name)


if TYPE_CHECKING:
    import lldb
else:
    lldb = _Deferred()

__all__ = ["lldb"]
