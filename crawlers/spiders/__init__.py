"""One Scrapy spider for each platform and each kind of recipe, and the process that runs one."""
