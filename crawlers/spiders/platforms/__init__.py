"""One module a platform, with a `Spider` that has the module's name. Nothing else registers it."""

import pkgutil

# Known without importing them, and so Scrapy.
PLATFORMS = sorted(module.name for module in pkgutil.iter_modules(__path__))
