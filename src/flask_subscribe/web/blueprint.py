"""The blueprint that all our routes share, and the hosts on which they answer."""

from typing import Any, cast

from flask import Blueprint, Flask, has_request_context, request
from flask.blueprints import BlueprintSetupState

from .. import urls
from ..config import Config

MAX_ID = 2**31 - 1
ID = f"int(max={MAX_ID})"  # the URL converter for a row's id

# An endpoint may have several rules, and this argument tells `url_for` which one is meant. Since
# every rule has it, tools that visit all rules without arguments pass ours over. Frozen-Flask would
# otherwise die on a closed admin area, and publish an open one.
VARIANT = "_subscribe_variant"
USUAL, ON_SUBDOMAIN, AS_FOLDER = "usual", "on subdomain", "as folder"


def _places(app: Flask) -> dict[str, dict[str, str]]:
    """The options that put a rule on each host. The first is that of mailed links."""
    config = Config(app)
    if app.url_map.host_matching:
        return {USUAL: {"host": urls.host_of(config.root)}}
    if config.base_url and (subdomain := urls.subdomain_of(app, config.base_url)):
        # Also on the main domain, since the host's login may hold only there.
        return {ON_SUBDOMAIN: {"subdomain": subdomain}, USUAL: {}}
    return {USUAL: {}}


class _Setup(BlueprintSetupState):
    def add_url_rule(
        self, rule: str, endpoint: str | None = None, view_func: Any = None, **options: Any
    ) -> None:
        defaults = options.pop("defaults", {})
        for variant, place in _places(cast(Flask, self.app)).items():
            with_variant = {VARIANT: variant, **defaults}
            super().add_url_rule(
                rule, endpoint, view_func, defaults=with_variant, **place, **options
            )


class BlueprintAtBaseUrl(Blueprint):
    """Its routes answer at the base URL, also in an app that routes by subdomain or by host."""

    def make_setup_state(
        self, app: Any, options: dict[str, Any], first_registration: bool = False
    ) -> BlueprintSetupState:
        return _Setup(self, app, options, first_registration)


blueprint = BlueprintAtBaseUrl("subscribe", "flask_subscribe", static_folder="static")


@blueprint.url_value_preprocessor
def _hide_variant(_endpoint: str | None, values: dict[str, Any] | None) -> None:
    if values:
        del values[VARIANT]


@blueprint.url_defaults
def _stay_on_the_main_domain(_endpoint: str, values: dict[str, Any]) -> None:
    """A visitor's cookies are there."""
    rule = request.url_rule if has_request_context() else None
    if rule and not rule.subdomain:
        values.setdefault(VARIANT, USUAL)
