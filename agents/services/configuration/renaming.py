"""A rename takes along all that names the thing, or is refused with the reason."""

from collections.abc import Iterator
from typing import Any

from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models.signals import post_save, pre_save
from django.dispatch import receiver
from django.utils.translation import gettext as _

from agents.models import Agent, Conversation, Preset, PublishedTool, Run, Spending, Version
from agents.services.configuration import named_rows
from agents.services.configuration.inventory import Inventory
from agents.services.configuration.open_runs import hold_still, runs_naming
from agents.services.configuration.providers import preset_settings
from agents.services.configuration.references import TOOL, all_references, uses_of
from agents.services.configuration.used_by import describe, is_in_code
from tools.models import ToolPolicy


class Rename:
    def __init__(self, stored: Any, row: Any) -> None:
        self.stored, self.row, self.target = stored, row, named_rows.target_of(row)
        self.inventory = Inventory()
        self.taken = named_rows.names_of_others(stored, self.inventory)
        moves = named_rows.moves(stored, row)
        self.uses = uses_of(self.target, moves, self.inventory)
        # What names a row that code hides means the code's thing, and stays with it.
        self.hidden = {old: moves[old] for old in named_rows.names_of(stored) if old in self.taken}
        wanted = {*named_rows.names_of(stored), *(use.name for use in self.uses)} - self.taken
        self.moves = {old: new for old, new in moves.items() if old in wanted}
        self.new_names = {*self.moves.values(), *self.hidden.values(), *named_rows.names_of(row)}

    def check(self) -> None:
        if reasons := list(dict.fromkeys([*self._against_leaving(), *self._against_arriving()])):
            raise ValidationError(reasons)

    def carry(self, *, checked: bool = True) -> None:
        hold_still(runs_naming(self.target, self.moves))
        if checked:
            self.check()
        if self.target is TOOL:
            self._prepare_tools()
        for reference in all_references(self.target):
            reference.carry(self.moves)
        for each in runs_naming(self.target, self.moves):
            each.carry(self.moves)
        if isinstance(self.row, Agent):  # it may ask itself, and is about to be saved
            self.row.delegates = [self.moves.get(name, name) for name in self.row.delegates]

    def _prepare_tools(self) -> None:
        ToolPolicy.objects.filter(tool__in=self.new_names).delete()  # `check` found that they say nothing
        for rule in ToolPolicy.objects.filter(tool__in=self.hidden):
            rule.pk, rule.tool = None, self.hidden[rule.tool]
            rule.save()
        # MCP clients cannot be told, so they keep the name that they know.
        for published in PublishedTool.objects.filter(tool__in=self.moves):
            published.alias = "" if published.name == self.moves[published.tool] else published.name
            published.save(update_fields=["alias"])

    def _against_leaving(self) -> Iterator[str]:
        for use in self.uses:
            if use.name in self.moves and is_in_code(use):
                text = _("The agent %(agent)s names %(name)s in code, which a rename cannot change.")
                yield text % {"agent": use.holder.name, "name": use.name}
        if isinstance(self.stored, Preset):
            yield from preset_settings(self.stored)
        runs = runs_naming(self.target, self.moves)
        if isinstance(self.stored, Agent):
            records: list[Any] = [Run, Conversation, Spending]
            if runs or any(model.objects.filter(agent__in=self.moves).exists() for model in records):
                yield _("This agent has been used, and runs, conversations and spending keep its name.")
        for each in runs:
            facts = {"agent": each.run.agent, "names": ", ".join(sorted(each.names & self.moves.keys()))}
            # Its worker has the old name in memory, and would write that into the journal.
            if each.run.status == "running":
                yield _("%(agent)s is answering with %(names)s right now. Save again in a moment.") % facts
            elif each.called_by_code & self.moves.keys():
                yield _("A run of %(agent)s calls %(names)s from code. Let it end, or cancel it.") % facts

    def _against_arriving(self) -> Iterator[str]:
        """What still names an earlier thing of the new name was not meant for this one."""
        for name in sorted(self.new_names & self.taken):
            yield _("Another %(noun)s is named %(name)s.") % {"noun": self.target.noun, "name": name}
        free = self.new_names - self.taken
        left = [
            (use.name, describe(use))
            for use in uses_of(self.target, free, self.inventory)
            # Code may wait for this very name, and an old version cannot be edited.
            if not is_in_code(use) and not (use.reference.model is Version and use.reference.within)
        ]
        for each in runs_naming(self.target, free):
            left += [(name, _("a run of %s") % each.run.agent) for name in each.names & free]
        for name in sorted(free):
            if users := dict.fromkeys(text for named, text in left if named == name and text):
                text = _(
                    "The name %(name)s is left over in: %(users)s. Remove it there, or choose another name."
                )
                yield text % {"name": name, "users": "; ".join(users)}


@receiver(pre_save, sender=Group)
def _note_group(instance: Group, raw: bool, update_fields: Any, **arguments: Any) -> None:
    saves_name = instance.pk and not raw and (update_fields is None or "name" in update_fields)
    earlier = Group.objects.filter(pk=instance.pk).exclude(name=instance.name)
    vars(instance)["_steward_earlier"] = earlier.first() if saves_name else None


@receiver(post_save, sender=Group)
def _carry_group(instance: Group, **arguments: Any) -> None:
    """Groups are the host's, so their renames are followed and never refused."""
    if earlier := vars(instance).pop("_steward_earlier", None):
        with transaction.atomic():
            Rename(earlier, instance).carry(checked=False)
