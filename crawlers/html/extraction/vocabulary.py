"""Lists the words that many sites use for the parts of a comment, in markup and in text."""

import re


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# These words occur in classes, ids and schema.org properties.
COMMENT = word_set(
    "comment comments commentlist kommentar kommentare commentaire commentaires comentario"
    " comentarios commento commenti komentarz komentarze reactie reacties yorum leserbrief cmt"
    " usercomments review reviews bewertung bewertungen rezension avis"
)
REPLY = word_set(
    "reply replies answer answers antwort antworten response responses reponse respuesta"
)
POST = word_set("post posts posting postbit message msg beitrag forum topic thread discussion")
AUTHOR = word_set(
    "author autor auteur autore user username name nick nickname fn creator commenter poster"
    " reviewer benutzer pseudo member byline person profile bigusername authorname displayname"
)
NOT_A_NAME = word_set(
    "title usertitle rank badge status location role count says avatar date time posts joined"
    " reputation level flair verified likes reactions subject label"
)
DATE = word_set(
    "date time datetime timestamp datum published created posted postdate fecha ago age"
)
BODY = word_set("content text body message txt texte postcontent postbody description commenttext")
SIGNATURE = word_set("signature sig signatur signaturecontainer")
BOILERPLATE = SIGNATURE | word_set(
    "actions action buttons button btn controls tools toolbar vote votes voting like likes"
    " reactions share sharing report meta metadata commentmetadata footer header avatar rating"
    " stars reply permalink edited lastedit lastedited edit tooltip dropdown menu modal says"
    " helpful moderation trigger ellipsis respond author date"
)
QUOTE = word_set(
    "quote zitat citation cita quotebox quotecontent quoteheader blockquote quotetitle"
)
PING = word_set("pingback trackback pingbacks trackbacks pings pinglist webmention")
OTHER_PAGES = word_set(
    "recent recentcomments latest related similar popular teaser teasers trending testimonial"
    " testimonials letzte neueste"
)
SIDE = word_set("sidebar widget footer")

# These occur in text.
COMMENTS_WORD = (
    r"(?:[ck]omm?ent(?:s|ar\w*|aires?|[oi]|ář\w*|ários?)?|reacties?|комментари\w+|yorum\w*"
    r"|responses?|repl(?:y|ies)|antwort(?:en)?|réponses?|respuestas?|answers?|thoughts?|gedanken?"
    r"|reviews?|bewertung(?:en)?|rezension(?:en)?|avis|leserbriefe?|opinion[ei]s?)\b"
    r"|评论|評論|コメント|댓글"
)
ACTION = re.compile(
    r"\W*(?:reply|respond|quote|report|permalink|antworten|zitieren|melden|répondre|citer|signaler"
    r"|responder|citar|rispondi|odpowiedz|reageer|beantwoorden|ответить|svara?|yanıtla|回复|返信"
    r"|log in to reply|zum antworten anmelden|helpful|hilfreich)\b",
    re.I,
)
BUTTON = re.compile(
    r"\W*(?:(?:read|show|see|view) (?:more|less)|mehr(?: anzeigen| lesen)?|weiterlesen|aufklappen"
    r"|lire la suite|leer más"
    r"|(?:click to )?expand(?: full comment)?|like|liked by.*|gefällt mir|loading|wird geladen"
    r"|share|teilen|edit|bearbeiten|delete|löschen|link|top|reply(?: to .{,40})?|quote|report"
    r"|permalink|antworten|zitieren|melden|répondre|responder|rispondi|log in to reply)\W*",
    re.I,
)
SAYS = (
    r"says?|said|wrote|writes|replied|commented|sagte?|schreibt|schrieb|meinte?|a dit|dit|a écrit"
    r"|dice|dijo|ha detto|disse|diz|zegt|schreef|pisze|napisał|skriver|säger|говорит|пишет"
)
OWNER_RESPONSE = re.compile(
    r"(?:response|reply) from (?:the )?(?:owner|host|seller|hotel|management)"
    r"|(?:owner|management|host|seller)(?:'s)? (?:response|reply)"
    r"|antwort (?:vom|des) (?:inhaber|gastgeber|vermieter|hotel)|réponse du propriétaire",
    re.I,
)
_PROFILE_ADDRESS = re.compile(
    r"/(?:users?|u|members?|memberlist|profiles?|profil[eo]?|perfil|people|author|autor"
    r"|mitglied(?:er)?|benutzer|membres?|showuser)[/=.?_-]|/@"
)


def is_profile(href: str) -> bool:
    path = href.partition("//")[2].partition("/")[2] if "//" in href else href
    return bool(_PROFILE_ADDRESS.search(f"/{path}".replace("?", "/"))) or "=profile" in path
