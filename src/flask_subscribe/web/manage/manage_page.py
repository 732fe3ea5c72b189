"""The manage page, and what its buttons do."""

import json
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, time, timedelta
from typing import Any

from flask import Response, redirect, request, url_for
from flask.typing import ResponseReturnValue

from ... import addresses, clock, i18n, state
from ...config import parsers
from ...i18n import gettext as _
from ...store import session
from ...store.row_types import SubscriberRow
from ...subscribers import (
    address_change,
    daily_limit,
    lifecycle,
    pauses,
    preferences,
    privacy,
    rows,
    signup,
)
from ...subscribers.digest_schedule import zone_of
from ...subscribers.links import Link
from ...subscribers.preferences import MAX_NAME, Preferences
from .. import guards, pages, preference_fields
from ..forms import (
    FieldError,
    ReaderForm,
    changed_since_shown,
    fingerprint,
)
from .forms import NewAddressForm, PauseForm, PreferencesForm


def mail_link(email: str, typed: str | None = None) -> Response:
    """`typed` is the address as the visitor entered it, unless a link of theirs named it."""
    if guards.admit(ReaderForm(), captcha=typed is not None):
        with session.transaction():
            is_sent = signup.request_manage_link(email, guards.asker())
        if typed is None and not is_sent:
            raise _why_no_link(email)
    return pages.check_your_inbox(email=typed)


def _why_no_link(email: str) -> pages.Refused:
    reader = rows.find(email)
    if reader and reader.status != "suppressed":
        return pages.no_more_links_today()
    return pages.Refused(409, _("No link was sent"), _("Mail to this address has been stopped."))


def erased() -> Response:
    message = _("Your address and your choices are deleted. You will get no more posts.")
    return pages.notice(_("Your data is erased"), message)


class ManagePage:
    """`link` is the one that opened the page. A reader who is signed in has `csrf` instead."""

    def __init__(self, reader: SubscriberRow, link: Link | None, csrf: str | None = None) -> None:
        self._reader, self._email, self._link, self._csrf = reader, reader.email, link, csrf
        # The link in bulk mail may have been forwarded to anybody.
        self._proven = link is None or link.purpose == "manage"
        self._offer = signup.find_offer(reader, link.confirmation_id) if link else None
        self._opens_with = self._offer or Preferences.of(reader)
        self._today = clock.now().astimezone(zone_of(reader.timezone, state.config())).date()
        self._cadences = preferences.offered_cadences(reader.cadence)
        self._topics = preference_fields.topics_on_offer([*reader.topics, *self._opens_with.topics])

    def answer(self) -> ResponseReturnValue:
        if request.method != "POST":
            return self._show(self._opens_with)
        actions: dict[str, Callable[[], ResponseReturnValue]] = {
            "save": lambda: self._save(pressed_pause=False),
            "pause": lambda: self._save(pressed_pause=True),
            "resume": self._resume,
            "unsubscribe": self._unsubscribe,
            "undo": self._undo,
            "resubscribe": self._resubscribe,
            "link": lambda: mail_link(self._email),
        }
        if self._proven:
            actions |= {
                "move": self._move,
                "stay": self._stay,
                "download": self._download,
                "erase": self._erase,
            }
        if (action := ReaderForm().action.data or "save") not in actions:
            raise pages.Refused(
                403,
                _("This link cannot do that"),
                _("Ask for a link of your own on the previous page."),
            )
        return actions[action]()

    def _show(
        self, chosen: Preferences, mistake: FieldError | None = None, **typed: Any
    ) -> Response:
        reader = self._reader
        # First, since it may change the language.
        on_joining = None if reader.status == "confirmed" else self._describe_joining()
        change = address_change.waiting(reader) if self._proven else None
        return pages.page(
            "pages/manage.html",
            400 if mistake else 200,
            email=self._email if self._proven else addresses.mask(self._email),
            reader_name=chosen.name if self._proven else None,
            longest_name=MAX_NAME,
            state=reader.reason if reader.status == "suppressed" else reader.status,
            on_joining=on_joining,
            shown=fingerprint(on_joining),
            can_undo=lifecycle.can_undo(reader),
            moving_to=change.new_email if change else None,
            offer=self._describe_offer(),
            paused_until=preference_fields.end_of_pause(reader),
            choices=preference_fields.fields(chosen, self._cadences, self._topics),
            timezone=chosen.timezone,
            timezones=sorted({*_places(), *filter(None, [reader.timezone])}),
            site_timezone=state.config().timezone,
            language=i18n.closest(chosen.language) or _language_to_offer(),
            about_languages=_about_languages(),
            languages=i18n.languages(),
            pause_from=self._today + timedelta(days=1),
            typed=typed,
            proven=self._proven,
            csrf=self._csrf,
            done=request.args.get("done"),
            mistake=mistake,
        )

    def _describe_joining(self) -> str:
        """What a reader who is not subscribed gets by pressing Subscribe."""
        if not self._proven:
            return preference_fields.sentence(Preferences.of(self._reader))
        chosen = signup.once_confirmed(self._reader)
        i18n.speak(chosen.language or i18n.language())
        if chosen.name:  # which a stranger may have typed
            named = _("Your name: %(name)s") % {"name": chosen.name}
            return f"{preference_fields.sentence(chosen)} {named}"
        return preference_fields.sentence(chosen)

    def _describe_offer(self) -> str | None:
        if self._offer is None:
            return None
        added = set(self._offer.topics) - set(self._reader.topics)
        names = [topic.name for topic in self._topics if topic.key in added]
        has_more = replace(self._offer, topics=self._reader.topics) != Preferences.of(self._reader)
        if has_more or not names:
            return _("What you asked for is filled in below. Press Save to finish.")
        message = _("You asked to follow %(topics)s. Press Save to finish.")
        return message % {"topics": i18n.join(names)}

    def _done(self, what: str) -> ResponseReturnValue:
        return redirect(url_for(str(request.endpoint), **(request.view_args or {}), done=what), 303)

    def _save(self, pressed_pause: bool) -> ResponseReturnValue:
        """Save and Pause submit one form, so that neither discards what was entered for the other.

        In an overridden template, Pause may have a form of its own, without the choices.
        """
        choices, pause = PreferencesForm(), PauseForm(self._today)
        choices.cadence.offered, choices.topics.offered = self._cadences, self._topics
        if not self._proven:
            choices.name.data = None
        saves = not pressed_pause or choices.was_sent
        asks_for_a_pause = pressed_pause or pause.is_filled_in
        chosen = choices.typed(self._opens_with) if saves else self._opens_with

        if mistake := (saves and choices.find_mistake()) or (
            asks_for_a_pause and pause.find_mistake()
        ):
            return self._show(chosen, mistake, until=pause.until.data)
        with session.transaction():
            if saves:
                self._store_choices(choices)
            if pause.until.data:
                zone = zone_of(chosen.timezone, state.config())
                pauses.pause(self._email, datetime.combine(pause.until.data, time(), zone))
        return self._done("saved" if saves else "paused")

    def _store_choices(self, form: PreferencesForm) -> None:
        preferences.change(self._email, **form.data)
        if self._link and self._link.confirmation_id:
            signup.close_offer(self._reader, self._link.confirmation_id)
        if self._proven:
            daily_limit.start_again(self._email)

    def _resume(self) -> ResponseReturnValue:
        with session.transaction():
            pauses.pause(self._email, None)
        return self._done("resumed")

    def _unsubscribe(self) -> ResponseReturnValue:
        mailing_id = self._link.mailing_id if self._link else None
        with session.transaction():
            lifecycle.unsubscribe(self._email, by="reader", mailing_id=mailing_id)
        return self._done("unsubscribed")

    def _undo(self) -> ResponseReturnValue:
        with session.transaction():
            back = lifecycle.undo(self._email)
        if back:
            return self._done("confirmed")
        return self._show(self._opens_with, FieldError("", _("It is too late to undo")))

    def _resubscribe(self) -> ResponseReturnValue:
        if self._proven and lifecycle.can_undo(self._reader):  # which costs them no post
            with session.transaction():
                back = lifecycle.undo(self._email)
            if back:
                return self._done("confirmed")
        if self._proven and self._reader.status != "suppressed":
            if self._reader.status != "confirmed" and ReaderForm().is_stale(
                self._describe_joining()
            ):
                return self._show(self._opens_with, changed_since_shown())
            with session.transaction():
                back = signup.resubscribe(self._email)
            if back:
                return self._done("confirmed")
        if guards.admit(ReaderForm(), captcha=False):
            with session.transaction():
                wanted = Preferences.of(self._reader)
                is_sent = signup.request(self._email, wanted, "manage page", asker=guards.asker())
            if not is_sent:
                raise _why_no_link(self._email)
        return pages.check_your_inbox()

    def _move(self) -> Response:
        """The host vouches only for the address of its account, so a new one always confirms."""
        if self._reader.status != "confirmed":
            mistake = FieldError("", _("Subscribe first, and then change your address."))
            return self._show(self._opens_with, mistake)
        form = NewAddressForm(self._email)
        if invalid := form.find_mistake():
            return self._show(self._opens_with, invalid, email=form.email.typed)
        # A captcha needs its script, which a page with a token in its URL does not run.
        if guards.admit(ReaderForm(), captcha=False):
            with session.transaction():
                is_asked = address_change.request(self._email, form.email.address, guards.asker())
            if not is_asked:
                message = _("You have asked for three changes today. Please try again tomorrow.")
                return self._show(self._opens_with, FieldError("", message), email=form.email.typed)
        return pages.check_your_inbox(email=form.email.typed)

    def _stay(self) -> ResponseReturnValue:
        with session.transaction():
            address_change.call_off(self._reader)
        return self._done("stayed")

    def _download(self) -> Response:
        stored = privacy.personal_data(self._reader)
        data = json.dumps(stored, indent=2, ensure_ascii=False, default=datetime.isoformat)
        headers = {"Content-Disposition": "attachment; filename=subscription.json"}
        return Response(data, mimetype="application/json", headers=headers)

    def _erase(self) -> Response:
        with session.transaction():
            privacy.erase(self._email)
        return erased()


def _language_to_offer() -> str:
    """To a reader who has none. Saving the page must not change the posts that they get."""
    config = state.config()
    return config.language if config.post_languages else i18n.language()


def _about_languages() -> str | None:
    written_in = i18n.post_languages()
    if len(written_in) < 2:
        return None
    sentence = _(
        "Posts are written in %(languages)s. You get those in your language, or else in %(language)s."
    )
    usual = written_in[str(state.config().reads_posts_in(None))]
    return sentence % {"languages": i18n.join(list(written_in.values())), "language": usual}


def _places() -> list[str]:
    """Zones named for a place, which leaves out abbreviations and offsets."""
    areas = (
        "Africa/",
        "America/",
        "Antarctica/",
        "Asia/",
        "Atlantic/",
        "Australia/",
        "Europe/",
        "Indian/",
        "Pacific/",
        "UTC",
    )
    return [name for name in parsers.zone_names() if name.startswith(areas)]
