from crawlers.spiders.platforms.wordpress.spider import WordPress

__all__ = ["WordPress"]
