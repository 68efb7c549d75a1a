"""Detects that a page loads its comments by script."""

import re

from crawlers.html.extraction.nodes import Node
from crawlers.html.extraction.tree import Tree

UNKNOWN_SYSTEM = "a script"
_SYSTEMS = {
    "Disqus": ("disqus_thread", "disqus.com/embed.js", "disqus_shortname"),
    "Coral": ("coral_thread", "Coral.createStreamEmbed", "Coral.Talk.render", "coral_talk"),
    "Isso": ("isso-thread", "data-isso"),
    "Facebook": ("fb-comments", "fb:comments", "facebook.com/plugins/comments"),
    "giscus": ("giscus.app/client", "giscus-widget"),
    "utterances": ("utteranc.es/client",),
    "OpenWeb": ("launcher.spot.im", "spotim-module"),
    "Viafoura": ("vf-conversations", "cdn.viafoura.net"),
    "Commento": ("commento.js", "commento.io"),
    "Hyvor Talk": ("hyvor-talk",),
    "Remark42": ("remark42", "remark_config"),
    "Cusdis": ("cusdis_thread",),
    "Livefyre": ("livefyre-comments", "fyre.conv"),
    "IntenseDebate": ("intensedebate.com/js",),
    "Vuukle": ("vuukle-comments",),
    "GraphComment": ("graphcomment",),
    "FastComments": ("fastcomments-widget",),
}
_SOURCE = re.compile(r"data-.*(?:url|src|endpoint|api|id)$")
_LOADING = re.compile(
    r"(?:loading|load|enable javascript to (?:view|see) the) comments"
    r"|kommentare (?:werden ge)?laden",
    re.I,
)


def script_system(tree: Tree) -> str | None:
    scripts = tree.tagged("script", "iframe")
    clues = [*tree.targets, *tree.tags(), *(node.get("src") for node in scripts)]
    clues += [node.raw for node in scripts if len(node.raw) < 5_000]
    clues += [node.get("class") for node in tree.named if "comments" in node.words]
    clues += [name for node in scripts for name in node.attrs]
    page = " ".join(clues)
    for name, markers in _SYSTEMS.items():
        if any(marker in page for marker in markers):
            return name
    areas = (node for node in tree.named if {"comments", "kommentare"} & node.words)
    return UNKNOWN_SYSTEM if any(map(_waits_for_script, areas)) else None


def _waits_for_script(area: Node) -> bool:
    if area.tag == "iframe":
        return True
    if area.tag not in ("div", "section") or area.size > 100 or {"count", "link"} & area.words:
        return False
    return bool(_LOADING.search(area.text)) if area.size else any(map(_SOURCE.match, area.attrs))
