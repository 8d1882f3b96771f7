import re
from typing import Any

import jsonschema
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from agents.models.provider import Preset
from agents.naming import DEFAULT_EMOJI, NAME_PATTERN, label_for
from tools.naming import Named
from tools.plumbing import schemas, sql
from tools.plumbing.fields import JSONTextField


def validate_texts(value: Any) -> None:
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise ValidationError(_("Give a list of texts."))


def validate_origins(value: Any) -> None:
    """They go into a header."""
    for origin in value if isinstance(value, list) else ():
        if not re.fullmatch(r"https?://(\*\.)?[A-Za-z0-9.-]+(:\d{1,5})?/?", str(origin)):
            text = _("“%s” is not a site's address. Write it as https://shop.example.com, with no path.")
            raise ValidationError(text % origin)


def validate_schema(value: Any) -> None:
    if not isinstance(value, dict):
        raise ValidationError(_("Give a JSON schema, which is an object."))
    try:
        schemas.check(value)
    except jsonschema.SchemaError as error:
        raise ValidationError(_("This is not a valid JSON schema: %s") % error.message) from None


class Tone(Named, models.Model):
    name_field = "key"

    key = models.SlugField(_("key"), max_length=100, unique=True)
    label = models.CharField(_("label"), max_length=100)
    prompt = models.TextField(_("prompt"), help_text=_("Added after the agent's own prompt."))

    class Meta:
        ordering = ["key"]
        verbose_name = _("tone")
        verbose_name_plural = _("tones")

    def __str__(self) -> str:
        return self.label


class MasterPrompt(models.Model):
    """The site's rules for every agent that opts in. There is one row at most."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1, editable=False)
    text = models.TextField(_("text"), blank=True)

    class Meta:
        verbose_name = verbose_name_plural = _("master prompt")
        constraints = [models.CheckConstraint(condition=models.Q(id=1), name="steward_one_master_prompt")]

    def __str__(self) -> str:
        return str(self._meta.verbose_name)

    @classmethod
    def current(cls) -> str:
        return "".join(text for (text,) in sql.values(cls, ("text",)))


class Agent(Named, models.Model):
    class Audience(models.TextChoices):
        STAFF = "staff", _("Staff")
        USERS = "users", _("Everyone who is signed in")
        GROUPS = "groups", _("Members of chosen groups")
        VISITORS = "visitors", _("Everyone, visitors who are not signed in too")

    name = models.CharField(
        _("name"),
        max_length=60,
        unique=True,
        validators=[RegexValidator(NAME_PATTERN, _("Use lower-case letters, digits and underscores."))],
        help_text=_("How programs refer to it, for example customer_support."),
    )
    label = models.CharField(
        _("label"), max_length=100, blank=True, help_text=_("By default, the name in Title Case.")
    )
    emoji = models.CharField(_("emoji"), max_length=32, default=DEFAULT_EMOJI, blank=True)
    description = models.TextField(_("description"), blank=True, help_text=_("What it helps with."))
    system_prompt = models.TextField(_("system prompt"), blank=True)
    preset = models.ForeignKey(
        Preset,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="agents",
        verbose_name=_("preset"),
        help_text=_("Leave empty for the active preset."),
    )
    tone = models.ForeignKey(
        Tone, models.PROTECT, null=True, blank=True, related_name="agents", verbose_name=_("tone")
    )
    use_master_prompt = models.BooleanField(_("use the master prompt"), default=True)
    allowed_tools = JSONTextField(_("allowed tools"), default=list, blank=True, validators=[validate_texts])
    all_tools = models.BooleanField(
        _("all tools"), default=False, help_text=_("Every tool that the asking user may use, now and later.")
    )
    tool_groups = JSONTextField(_("tool groups"), default=list, blank=True, validators=[validate_texts])
    delegates = JSONTextField(_("agents it may ask"), default=list, blank=True, validators=[validate_texts])
    knowledge = JSONTextField(
        _("knowledge"), default=list, db_default=models.Value("[]"), blank=True, validators=[validate_texts]
    )
    search_first = models.BooleanField(
        _("search before every answer"),
        default=False,
        db_default=False,
        help_text=_("For small models: the message is looked up for them, and they get no tool to search."),
    )
    max_turns = models.PositiveSmallIntegerField(
        _("turn limit"),
        default=10,
        validators=[MinValueValidator(1), MaxValueValidator(100)],
        help_text=_("After this many turns with tools, the model must answer with what it has."),
    )
    output_schema = JSONTextField(
        _("output schema"),
        null=True,
        blank=True,
        validators=[validate_schema],
        help_text=_("A JSON schema, if the answer must be data."),
    )
    starters = JSONTextField(_("starter prompts"), default=list, blank=True, validators=[validate_texts])
    audience = models.CharField(_("audience"), max_length=10, choices=Audience, default=Audience.STAFF)
    groups = models.ManyToManyField(
        "auth.Group", blank=True, related_name="steward_agents", verbose_name=_("groups")
    )
    guard_untrusted = models.BooleanField(
        _("confirm actions after untrusted text"),
        default=True,
        help_text=_("Once a conversation holds text that outsiders wrote, every change needs approval."),
    )
    show_details = models.BooleanField(
        _("show details to everyone"),
        default=False,
        help_text=_("Let people who are not staff see tool results and prompts of their own runs."),
    )
    keep_payloads = models.BooleanField(
        _("keep payloads in the log"),
        default=True,
        help_text=_("If off, requests, replies, arguments and results are removed when a run ends."),
    )
    memory = models.BooleanField(
        _("memory"),
        default=False,
        db_default=False,
        help_text=_("It can keep short facts about a signed-in user, who can see and delete them."),
    )
    knows_user = models.BooleanField(
        _("knows who asks"),
        default=False,
        db_default=False,
        help_text=_("The model is told the user's name, their language and their local time."),
    )
    hand_over_on_failure = models.BooleanField(
        _("hand over when it fails"),
        default=False,
        db_default=False,
        help_text=_("Staff get the conversation when a run fails or a budget is spent."),
    )
    bubble_greeting = models.TextField(
        _("greeting"),
        blank=True,
        default="",
        db_default="",
        help_text=_("Opens a new chat, in place of the description."),
    )
    bubble_colour = models.CharField(
        _("colour"),
        max_length=7,
        blank=True,
        default="",
        db_default="",
        validators=[RegexValidator(r"\A#[0-9A-Fa-f]{6}\Z", _("Give a colour such as #1f6f5c."))],
        help_text=_("Such as #1f6f5c."),
    )
    bubble_position = models.CharField(
        _("position"),
        max_length=5,
        blank=True,
        default="",
        db_default="",
        choices=[
            ("", _("Where the page's lines end")),
            ("left", _("Bottom left")),
            ("right", _("Bottom right")),
        ],
    )
    bubble_origins = JSONTextField(
        _("other sites"),
        default=list,
        db_default=models.Value("[]"),
        blank=True,
        validators=[validate_texts, validate_origins],
    )
    # With any, it is a workflow, and follows them instead of a model.
    steps = JSONTextField(_("steps"), default=list, db_default=models.Value("[]"), blank=True)
    active = models.BooleanField(_("active"), default=True)
    version = models.PositiveIntegerField(_("version"), default=0, editable=False)

    class Meta:
        ordering = ["name"]
        verbose_name = _("agent")
        verbose_name_plural = _("agents")

    def __str__(self) -> str:
        return self.label or self.name

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.label = self.label or label_for(self.name)
        self.emoji = self.emoji or DEFAULT_EMOJI
        super().save(*args, **kwargs)
