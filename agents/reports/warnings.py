"""Tells the site's administrators when a budget is nearly or wholly spent."""

import logging
from typing import Any

from django.conf import settings
from django.core.mail import mail_admins
from django.dispatch import Signal, receiver
from django.utils import translation
from django.utils.translation import gettext as _

from agents import signals
from agents.models import Budget, BudgetUse
from agents.models.money import money_text
from agents.reports.budgets import Standing

logger = logging.getLogger("steward.budgets")


@receiver([signals.budget_warning, signals.budget_reached])
def warn(signal: Signal, budget: Budget, use: BudgetUse, **kwargs: Any) -> None:
    standing = Standing(budget, use.cost, use.tokens)
    if signal is signals.budget_warning and standing.share >= 1:
        return  # one call passed both marks, and the other signal follows
    facts = {
        "budget": " ".join(str(budget).split()),
        "percent": standing.percent,
        "cost": money_text(use.cost),
        "tokens": use.tokens,
        "renews": budget.renews_on(use.start).isoformat(),
    }
    with translation.override(settings.LANGUAGE_CODE):  # not the language of whoever made the call
        subject = _("The budget “%(budget)s” is at %(percent)d%%") % facts
        body = _(
            "Spent so far: $%(cost)s and %(tokens)d tokens. From 100%% on, model calls are refused until it "
            "renews on %(renews)s, or is raised under Budgets in the admin."
        )
        body %= facts
        if budget.scope == "user":
            body += " " + _("This concerns only the user with the id %s.") % use.subject.split(" ", 2)[-1]
    logger.warning("%s. %s", subject, body)
    mail_admins(subject, body)
