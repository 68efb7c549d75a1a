"""Each module here holds one platform's spider, which has the module's name."""

import pkgutil

# The modules are not imported here, because the command line needs their names without Scrapy.
PLATFORMS = sorted(module.name for module in pkgutil.iter_modules(__path__))
