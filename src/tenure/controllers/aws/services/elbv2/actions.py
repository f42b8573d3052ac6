"""The actions of listeners and rules. AWS never shows the secret of an OIDC client."""

from __future__ import annotations

from collections.abc import Sequence

from tenure import replace
from tenure.controllers.aws.drivers.comparing import covers
from tenure.controllers.aws.models.memo import Memo, digest
from tenure.controllers.aws.services.elbv2.generated import Action

SECRETS = "clientSecrets"
"""In the memo."""


def tracked(actions: Sequence[Action]) -> dict[str, str]:
    secrets = [
        each.authenticate_oidc_config.client_secret for each in actions if each.authenticate_oidc_config
    ]
    return {SECRETS: digest(secrets)[:8]} if any(secrets) else {}


def differ(want: Sequence[Action], have: Sequence[Action], memo: Memo) -> bool:
    shown = tuple(_with_secret(each, existing=None) for each in want)
    return not covers(shown, tuple(have)) or memo.is_new(SECRETS, tracked(want))


def for_spec(actions: Sequence[Action]) -> tuple[Action, ...]:
    """AWS shows a single target group in two ways, and refuses a request in which those two differ."""

    def once(action: Action) -> Action:
        sticky = action.forward_config and action.forward_config.target_group_stickiness_config
        if action.target_group_arn and action.forward_config:
            keeps = sticky and sticky.enabled
            return replace(action, target_group_arn=None) if keeps else replace(action, forward_config=None)
        return action

    return tuple(_with_secret(once(each), existing=True) for each in actions)


def _with_secret(action: Action, *, existing: bool | None) -> Action:
    if not (oidc := action.authenticate_oidc_config):
        return action
    return replace(
        action,
        authenticate_oidc_config=replace(oidc, client_secret=None, use_existing_client_secret=existing),
    )
