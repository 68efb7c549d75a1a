"""Signs that a page loads its comments by script."""

import re

from crawlers.extraction.nodes import Node
from crawlers.extraction.tree import Tree

_SYSTEMS = {
    "Disqus": ("disqus_thread", "disqus.com/embed.js", "disqus_shortname"),
    "Coral": ("coral_thread", "Coral.createStreamEmbed", "Coral.Talk.render", "coral_talk"),
    "Isso": ("isso-thread", "data-isso"),
    "Facebook": ('"fb-comments', "<fb:comments", "facebook.com/plugins/comments"),
    "giscus": ("giscus.app/client", "<giscus-widget"),
    "utterances": ("utteranc.es/client",),
    "OpenWeb": ("launcher.spot.im", "data-spotim-module"),
    "Viafoura": ("<vf-conversations", "cdn.viafoura.net"),
    "Commento": ('id="commento"', "commento.js"),
    "Hyvor Talk": ("hyvor-talk",),
    "Remark42": ('id="remark42"', "remark_config"),
    "Cusdis": ("cusdis_thread",),
    "Livefyre": ("livefyre-comments", "fyre.conv"),
    "IntenseDebate": ("intensedebate.com/js",),
    "Vuukle": ("vuukle-comments",),
    "GraphComment": ('id="graphcomment"',),
    "FastComments": ("fastcomments-widget",),
}
_SOURCE = re.compile(r"data-.*(?:url|src|endpoint|api|id)$")
_LOADING = re.compile(
    r"(?:loading|load|enable javascript to (?:view|see) the) comments|kommentare (?:werden ge)?laden",
    re.I,
)


def script_system(html: str, tree: Tree) -> str | None:
    for name, signs in _SYSTEMS.items():
        if any(sign in html for sign in signs):
            return name
    areas = (node for node in tree.with_attrs if {"comments", "kommentare"} & node.words)
    return "a script" if any(map(_waits_for_script, areas)) else None


def _waits_for_script(area: Node) -> bool:
    if area.tag == "iframe":
        return True
    if area.tag not in ("div", "section") or area.size > 100 or {"count", "link"} & area.words:
        return False
    return bool(
        _LOADING.search(area.text) or (not area.size and any(map(_SOURCE.match, area.attrs)))
    )
