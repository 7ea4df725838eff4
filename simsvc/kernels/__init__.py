"""From cleaned proximities to a valid kernel: view, conversion and repair.

Subclass :class:`Conversion` or :class:`Repair` to add one of your own.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
