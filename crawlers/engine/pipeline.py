"""Hands a crawl's items to the parent process, which stores them."""

from itemadapter import ItemAdapter

from crawlers.engine.component import CrawlerComponent
from crawlers.engine.items import ThreadItem
from crawlers.engine.messages import CommentBatch


class ParentPipeline(CrawlerComponent):
    """Sends each item at once, since batches have to arrive in the order in which they were made.

    An item that is no batch is one comment from a user's own spider.
    """

    def process_item(self, item: object) -> object:
        send = self.crawler.settings["BELOWLINE_SEND"]
        if isinstance(item, CommentBatch):
            send(item)
        else:
            send(CommentBatch([ThreadItem(None, [ItemAdapter(item).asdict()])]))
        return item
