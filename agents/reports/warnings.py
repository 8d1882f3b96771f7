"""Tells the site's administrators when a budget is nearly or wholly spent."""

import logging

from django.conf import settings
from django.core.mail import mail_admins
from django.utils import translation
from django.utils.translation import gettext as _

from agents import hooks, signals
from agents.accounting.counts import Standing
from agents.models import Budget, BudgetUse
from agents.models.money import money_text

logger = logging.getLogger("steward.budgets")


@hooks.after(signals.budget_warning)
def warn_early(budget: Budget, use: BudgetUse) -> None:
    if budget.share(use.cost, use.tokens) < 1:  # otherwise one call passed both marks, and `warn` follows
        warn(budget, use)


@hooks.after(signals.budget_reached)
def warn(budget: Budget, use: BudgetUse) -> None:
    standing = Standing(budget, use.cost, use.tokens)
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
        if budget.job:
            body += " " + _("This one is raised on the page of what it belongs to: %s.") % budget.label
        if budget.scope == "user":
            body += " " + _("This concerns only the user with the id %s.") % use.subject.split(" ", 2)[-1]
    logger.warning("%s. %s", subject, body)
    if use.worth_a_mail:
        mail_admins(subject, body)
