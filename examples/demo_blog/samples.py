"""Sample content, so that the demo is not empty."""

from datetime import timedelta

from .mail import subscribe
from .models import Article, Author, Project, db, now

BODY = """This is a sample post. It is here to show how the blog and its emails look.

## Try the whole trip

1. Subscribe in the footer, and confirm from the [local inbox](/subscribe/inbox).
2. [Sign in](/login) as the owner and publish a post.
3. Read it in the inbox, and unsubscribe from its footer.

> Mail cannot be unsent, so each post goes to each reader once.
"""

POSTS = [
    ("Drawing a coastline twice", "Why the second survey of the bay took half as long."),
    ("A kiln built from spare bricks", "What the first firing taught us about draught."),
    ("Contour lines by hand", "A pencil, a level and a long afternoon on the hill."),
    ("Six glazes, one that worked", "Notes from a shelf of test tiles."),
]

# Those for part of the list.
MEMBERS_POST = ("The glaze book, page by page", "Our recipes in full. Members get them all.")
IN_EACH_LANGUAGE = {
    "en": ("An open day at the workshop", "Come and see the kiln at work.", BODY),
    "es": (
        "Jornada de puertas abiertas en el taller",
        "Ven a ver el horno en marcha.",
        "Esta es una entrada de muestra. Solo la reciben quienes leen el blog en español.",
    ),
}

LETTER = """Hello {{name|there}},

This is a sample letter. It is marked public, so it has a page on the site.

We have rebuilt the kiln. [See how it went](/projects/kiln), or come to the open day.
"""


def fill():
    if db.session.scalar(db.select(Project)):
        return
    projects = [
        Project(slug="atlas", name="Atlas", about="A sample project about maps.", color="#1f6f6b"),
        Project(slug="kiln", name="Kiln", about="A sample project about clay.", color="#b4451f"),
    ]
    authors = [
        Author(slug=n.lower(), name=f"Sample Author {n}", about="Not a real person.") for n in "AB"
    ]
    drafts = [Article(title=title, excerpt=excerpt, body=BODY) for title, excerpt in POSTS]
    title, excerpt = MEMBERS_POST
    drafts.insert(3, Article(title=title, excerpt=excerpt, body=BODY, for_members=True))
    for language, (title, excerpt, body) in IN_EACH_LANGUAGE.items():
        drafts.insert(4, Article(title=title, excerpt=excerpt, body=body, language=language))
    for number, draft in enumerate(drafts):
        draft.project, draft.author = projects[number % 2], authors[number // 2 % 2]
    db.session.add_all(drafts)
    db.session.commit()
    # A draft that goes live is released however old its date, so the welcome email can list it.
    for number, draft in reversed(list(enumerate(drafts))):
        draft.published_at = now() - timedelta(days=3 + 6 * number)
    db.session.commit()
    subscribe.send_letter("News from the workshop", LETTER, public=True)
    db.session.commit()
