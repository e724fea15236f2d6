"""Valid p-values and confidence intervals after variable selection."""

import lazy_loader

from selinf._support.migration import answer_to_old_names
from selinf._support.version import __version__ as __version__

answer_to_old_names()

# The public names are listed in __init__.pyi, and each is imported at its first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
