"""Finding what a writer meant as a placeholder, and would reach readers as it was typed."""

import re

from ..errors import InvalidInput

_TAGS = (
    r"(?<!\\)\{\{[^{}`\n]{0,60}\}{0,2}",  # Kit and Buttondown, or ours with a brace missing
    r"(?<![\\{/])\{\$?\w{0,20}(?:name|email|unsubscribe)\w{0,20}(?:[,|][^{}\n]{0,40})?\}\}?",  # Ghost
    r"(?<!\\)\*\|[\w:]{1,40}\|\*",  # Mailchimp
    r"(?<!\\)%%[\w.]{1,40}%%",
    r"(?<!\\)%[a-z_.]{0,20}(?:name|email|unsubscribe)[a-z_]{0,20}%",  # ActiveCampaign, Mailgun
    r"(?<!\\)\[(?:subscriber|link):\w[^\]\n]{0,60}\](?![(\[])",  # MailPoet
    r"(?<!\\)\[\w{1,40}, ?fallback=[^\]\n]{0,60}\]",  # Campaign Monitor
)
ANY = re.compile("|".join(_TAGS), re.IGNORECASE)
WITH_LOGIC = re.compile(ANY.pattern + r"|(?<!\\)\{%[^{}\n]{1,60}%\}", re.IGNORECASE)  # Liquid's


def refusal(tag: str) -> InvalidInput:
    """For a letter."""
    return InvalidInput(
        f"{tag} is no placeholder of ours, and would be mailed as it is. A letter has {{{{name}}}}"
        " and {{name|friend}}, and its footer has the link to unsubscribe."
    )
