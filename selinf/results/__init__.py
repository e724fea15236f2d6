"""What users get back: fits, draws and their plots."""

import lazy_loader

# Stored results of release 0.1.0 name their class as selinf.results.Fit.
__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submod_attrs={"fit": ["Fit"]})
