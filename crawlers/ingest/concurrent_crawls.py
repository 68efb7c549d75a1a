"""Merges the messages of several crawls into one queue, so that one thread does all writing."""

from queue import Empty, Queue
from threading import Thread

from crawlers.engine.messages import CrawlReport, Message
from crawlers.ingest.crawl_process import RunningCrawl

_QUEUE_SIZE = 50


class SideBySide:
    def __init__(self) -> None:
        self.running: dict[str, RunningCrawl] = {}
        self._queue: Queue[tuple[str, Message]] = Queue(_QUEUE_SIZE)

    def add(self, name: str, crawl: RunningCrawl) -> None:
        self.running[name] = crawl
        Thread(target=self._listen, args=(name, crawl), daemon=True).start()

    def next_message(self, seconds: float) -> tuple[str, Message] | None:
        """Returns None if none came in time. A crawl is running until its report is taken."""
        try:
            name, message = self._queue.get(timeout=seconds)
        except Empty:
            return None
        if isinstance(message, CrawlReport):
            del self.running[name]
        return name, message

    def _listen(self, name: str, crawl: RunningCrawl) -> None:
        with crawl:
            for message in crawl:
                self._queue.put((name, message))

    def close(self) -> None:
        for crawl in self.running.values():
            crawl.stop()
        while self.running:
            self.next_message(1)
