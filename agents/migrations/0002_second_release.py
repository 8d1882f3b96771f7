import uuid
from decimal import Decimal

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import agents.features.channels.models
import agents.features.evals.models
import agents.features.knowledge.models.bases
import agents.features.knowledge.models.indexes
import agents.features.triggers.cron
import agents.features.triggers.models
import agents.models.agent
import agents.models.due_row
import agents.models.step_kind
import tools.http.addresses
import tools.naming
import tools.plumbing.fields
import tools.secrets


class Migration(migrations.Migration):
    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        ("steward", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        # The columns stay as they are, so processes of the first release can go on using them.
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RenameField("step", "thread", "exchange"),
                migrations.AlterField(
                    "step", "exchange", models.PositiveIntegerField(db_column="thread", null=True)
                ),
                migrations.AlterField(
                    "step",
                    "kind",
                    models.CharField(
                        choices=agents.models.step_kind.kind_choices, max_length=10, verbose_name="kind"
                    ),
                ),
            ]
        ),
        migrations.CreateModel(
            name="Channel",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.SlugField(
                        help_text="It is part of the address that the vendor is given.",
                        unique=True,
                        verbose_name="name",
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=agents.features.channels.models.kinds, max_length=30, verbose_name="kind"
                    ),
                ),
                ("agent", models.CharField(max_length=60, verbose_name="agent")),
                (
                    "account",
                    models.CharField(
                        blank=True,
                        max_length=100,
                        validators=[django.core.validators.RegexValidator("\\A[\\w.:@+-]+\\Z")],
                        verbose_name="account",
                    ),
                ),
                ("token", tools.secrets.SecretField(blank=True)),
                ("secret", tools.secrets.SecretField(blank=True)),
                ("verify_token", tools.secrets.SecretField(blank=True)),
                ("template", models.CharField(blank=True, max_length=512, verbose_name="template")),
                (
                    "template_language",
                    models.CharField(blank=True, max_length=20, verbose_name="language of the template"),
                ),
                ("polls", models.BooleanField(default=False, verbose_name="poll")),
                (
                    "site_url",
                    models.CharField(
                        blank=True,
                        help_text="Links to customers start with it. By default, the one that the vendor delivers to.",
                        max_length=200,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\Ahttps?://[^\\s/?#@]+/?\\Z", "Give an address such as https://example.com."
                            )
                        ],
                        verbose_name="address of this site",
                    ),
                ),
                (
                    "base_url",
                    models.CharField(
                        blank=True,
                        help_text="Leave it empty for the usual one. Changing it clears the token.",
                        max_length=200,
                        validators=[tools.http.addresses.validate_url],
                        verbose_name="address of the vendor's API",
                    ),
                ),
                ("active", models.BooleanField(default=True, verbose_name="active")),
                ("heard_at", models.DateTimeField(editable=False, null=True)),
                ("heard_through", models.CharField(blank=True, editable=False, max_length=200)),
                ("problem", models.CharField(blank=True, editable=False, max_length=300)),
                ("polled_until", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
            ],
            options={
                "verbose_name": "channel",
                "verbose_name_plural": "channels",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="ChannelMessage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[("pending", "Pending"), ("delivered", "Delivered"), ("failed", "Given up")],
                        default="pending",
                        max_length=10,
                        verbose_name="status",
                    ),
                ),
                ("attempts", models.PositiveIntegerField(default=0, verbose_name="attempts")),
                ("claim", models.UUIDField(null=True)),
                ("result", models.CharField(blank=True, max_length=300, verbose_name="last result")),
                (
                    "created_at",
                    models.DateTimeField(
                        db_index=True, default=django.utils.timezone.now, verbose_name="happened"
                    ),
                ),
                ("attempted_at", models.DateTimeField(null=True, verbose_name="last attempt")),
                (
                    "due_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, null=True, verbose_name="next attempt"
                    ),
                ),
                ("give_up_at", models.DateTimeField(default=agents.models.due_row.in_a_day)),
                (
                    "about",
                    models.CharField(
                        choices=[
                            ("answer", "The agent's answer"),
                            ("card", "A confirmation"),
                            ("staff", "A reply by staff"),
                            ("notice", "A notice"),
                            ("template", "The template"),
                            ("code", "A message from a tool"),
                        ],
                        max_length=10,
                        verbose_name="what",
                    ),
                ),
                ("text", models.TextField(blank=True)),
                ("buttons", tools.plumbing.fields.JSONTextField(default=list)),
                ("once", models.CharField(blank=True, max_length=100)),
                (
                    "fate",
                    models.CharField(
                        choices=[
                            ("queued", "Waiting to be sent"),
                            ("sending", "Being sent"),
                            ("accepted", "Accepted by the vendor"),
                            ("arrived", "Delivered"),
                            ("held", "Held until the customer writes again"),
                            ("unknown", "It may not have been sent"),
                            ("failed", "Not delivered"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        default="queued",
                        max_length=10,
                        verbose_name="outcome",
                    ),
                ),
                ("vendor_id", models.CharField(blank=True, db_index=True, max_length=200)),
            ],
            options={
                "verbose_name": "channel message",
                "verbose_name_plural": "channel messages",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="ChannelUpdate",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[("pending", "Pending"), ("delivered", "Delivered"), ("failed", "Given up")],
                        default="pending",
                        max_length=10,
                        verbose_name="status",
                    ),
                ),
                ("attempts", models.PositiveIntegerField(default=0, verbose_name="attempts")),
                ("claim", models.UUIDField(null=True)),
                ("result", models.CharField(blank=True, max_length=300, verbose_name="last result")),
                (
                    "created_at",
                    models.DateTimeField(
                        db_index=True, default=django.utils.timezone.now, verbose_name="happened"
                    ),
                ),
                ("attempted_at", models.DateTimeField(null=True, verbose_name="last attempt")),
                (
                    "due_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, null=True, verbose_name="next attempt"
                    ),
                ),
                ("give_up_at", models.DateTimeField(default=agents.models.due_row.in_a_day)),
                ("key", models.CharField(max_length=64)),
                ("sender", models.CharField(max_length=200, null=True)),
                ("order", models.BigIntegerField(default=0)),
                ("content", tools.plumbing.fields.JSONTextField(null=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Document",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=500, verbose_name="key")),
                (
                    "kind",
                    models.CharField(
                        choices=[("file", "File"), ("text", "Typed"), ("page", "Web page"), ("row", "Row")],
                        max_length=10,
                        verbose_name="kind",
                    ),
                ),
                ("title", models.CharField(blank=True, max_length=500, verbose_name="title")),
                ("url", models.CharField(blank=True, max_length=2000, verbose_name="link")),
                ("untrusted", models.BooleanField(default=False)),
                ("data", models.BinaryField(null=True)),
                ("file_name", models.CharField(blank=True, max_length=255)),
                ("text", models.TextField(blank=True)),
                ("given", models.CharField(blank=True, max_length=64)),
                ("row_number", models.BigIntegerField(null=True)),
                ("row_uuid", models.UUIDField(null=True)),
                ("row_text", models.CharField(blank=True, max_length=500)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Waiting"),
                            ("indexing", "Indexing"),
                            ("ready", "Ready"),
                            ("failed", "Failed"),
                        ],
                        default="queued",
                        max_length=10,
                        verbose_name="status",
                    ),
                ),
                ("error", models.TextField(blank=True)),
                ("unread", models.BooleanField(default=False)),
                ("revision", models.PositiveIntegerField(default=0)),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now, null=True)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("passage_count", models.PositiveIntegerField(default=0, verbose_name="passages")),
                ("embedded_count", models.PositiveIntegerField(default=0)),
                ("indexed", models.CharField(blank=True, max_length=64)),
                ("indexed_in", models.BigIntegerField(null=True)),
                (
                    "updated_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="changed"),
                ),
            ],
            options={
                "verbose_name": "document",
                "verbose_name_plural": "documents",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Firing",
            fields=[
                (
                    "status",
                    models.CharField(
                        choices=[("pending", "Pending"), ("delivered", "Delivered"), ("failed", "Given up")],
                        default="pending",
                        max_length=10,
                        verbose_name="status",
                    ),
                ),
                ("attempts", models.PositiveIntegerField(default=0, verbose_name="attempts")),
                ("claim", models.UUIDField(null=True)),
                ("result", models.CharField(blank=True, max_length=300, verbose_name="last result")),
                (
                    "created_at",
                    models.DateTimeField(
                        db_index=True, default=django.utils.timezone.now, verbose_name="happened"
                    ),
                ),
                ("attempted_at", models.DateTimeField(null=True, verbose_name="last attempt")),
                ("give_up_at", models.DateTimeField(default=agents.models.due_row.in_a_day)),
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                (
                    "cause",
                    models.CharField(
                        choices=[("event", "Event"), ("hand", "Run by hand"), ("trial", "Trial")],
                        default="event",
                        max_length=5,
                    ),
                ),
                ("identity", models.CharField(max_length=120, null=True)),
                ("chain", tools.plumbing.fields.JSONTextField(default=list)),
                ("model", models.CharField(blank=True, max_length=200)),
                ("key", models.TextField(blank=True)),
                ("label", models.CharField(blank=True, max_length=200)),
                ("before", tools.plumbing.fields.JSONTextField(null=True)),
                ("plan", tools.plumbing.fields.JSONTextField(null=True)),
                ("data", tools.plumbing.fields.JSONTextField(null=True)),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("waiting", "Not started"),
                            ("running", "Under way"),
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                            ("skipped", "Skipped"),
                        ],
                        default="waiting",
                        max_length=10,
                    ),
                ),
                ("note", models.TextField(blank=True)),
                ("written", tools.plumbing.fields.JSONTextField(null=True)),
                ("due_at", models.DateTimeField(default=None, null=True)),
            ],
            options={
                "verbose_name": "firing",
                "verbose_name_plural": "firings",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Handover",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                ("agent", models.CharField(max_length=60)),
                (
                    "cause",
                    models.CharField(
                        choices=[
                            ("agent", "The agent asked for a person"),
                            ("customer", "The customer asked for a person"),
                            ("staff", "Staff stepped in"),
                            ("failure", "The agent failed"),
                        ],
                        max_length=10,
                    ),
                ),
                ("reason", models.TextField(blank=True)),
                ("is_first", models.BooleanField()),
                ("created_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("waiting_since", models.DateTimeField(default=django.utils.timezone.now, null=True)),
                ("claimed_at", models.DateTimeField(null=True)),
                ("closed_at", models.DateTimeField(null=True)),
            ],
            options={
                "verbose_name": "hand-over",
                "verbose_name_plural": "hand-overs",
                "permissions": [("handle_handover", "Can answer conversations that were handed over")],
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Index",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("live", models.BooleanField(default=False)),
                ("language", models.CharField(max_length=20)),
                ("embedder", models.CharField(blank=True, max_length=32)),
                ("preset", tools.plumbing.fields.JSONTextField(null=True)),
                ("size", models.PositiveIntegerField(default=0)),
                ("mean_length", models.FloatField(default=0)),
                ("written", models.PositiveIntegerField(default=0)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Indexing",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[("pending", "Pending"), ("delivered", "Delivered"), ("failed", "Given up")],
                        default="pending",
                        max_length=10,
                        verbose_name="status",
                    ),
                ),
                ("attempts", models.PositiveIntegerField(default=0, verbose_name="attempts")),
                ("claim", models.UUIDField(null=True)),
                ("result", models.CharField(blank=True, max_length=300, verbose_name="last result")),
                (
                    "created_at",
                    models.DateTimeField(
                        db_index=True, default=django.utils.timezone.now, verbose_name="happened"
                    ),
                ),
                ("attempted_at", models.DateTimeField(null=True, verbose_name="last attempt")),
                (
                    "due_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, null=True, verbose_name="next attempt"
                    ),
                ),
                ("give_up_at", models.DateTimeField(default=agents.models.due_row.in_a_day)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="KnowledgeBase",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        help_text="How agents refer to it, such as policies.",
                        max_length=60,
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[a-z][a-z0-9_-]*\\Z", "Use lowercase letters, digits, _ and -."
                            )
                        ],
                        verbose_name="name",
                    ),
                ),
                (
                    "description",
                    models.TextField(
                        blank=True,
                        help_text="What it holds. This tells an agent when to search.",
                        verbose_name="description",
                    ),
                ),
                (
                    "language",
                    models.CharField(
                        default="en",
                        help_text="Of its documents, so that “returns” also finds “returned”.",
                        max_length=20,
                        validators=[agents.features.knowledge.models.bases.validate_language],
                        verbose_name="language",
                    ),
                ),
                (
                    "audience",
                    models.CharField(
                        choices=[
                            ("staff", "Staff"),
                            ("groups", "Members of chosen groups"),
                            ("users", "Everyone who is signed in"),
                            ("visitors", "Anyone, signed in or not"),
                        ],
                        default="staff",
                        max_length=10,
                        verbose_name="audience",
                    ),
                ),
                (
                    "min_similarity",
                    models.DecimalField(
                        decimal_places=2,
                        default=Decimal("0.30"),
                        help_text="A passage that has no word of the question must be this close in meaning, from 0 to 1.",
                        max_digits=3,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1),
                        ],
                        verbose_name="least similarity",
                    ),
                ),
            ],
            options={
                "verbose_name": "knowledge base",
                "verbose_name_plural": "knowledge bases",
                "ordering": ["name"],
            },
            bases=(tools.naming.Named, models.Model),
        ),
        migrations.CreateModel(
            name="Letter",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[("pending", "Pending"), ("delivered", "Delivered"), ("failed", "Given up")],
                        default="pending",
                        max_length=10,
                        verbose_name="status",
                    ),
                ),
                ("attempts", models.PositiveIntegerField(default=0, verbose_name="attempts")),
                ("claim", models.UUIDField(null=True)),
                ("result", models.CharField(blank=True, max_length=300, verbose_name="last result")),
                (
                    "created_at",
                    models.DateTimeField(
                        db_index=True, default=django.utils.timezone.now, verbose_name="happened"
                    ),
                ),
                ("attempted_at", models.DateTimeField(null=True, verbose_name="last attempt")),
                (
                    "due_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, null=True, verbose_name="next attempt"
                    ),
                ),
                ("give_up_at", models.DateTimeField(default=agents.models.due_row.in_a_day)),
                ("since", models.DateTimeField(default=django.utils.timezone.now)),
                ("language", models.CharField(blank=True, max_length=20)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Mail",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[("pending", "Pending"), ("delivered", "Delivered"), ("failed", "Given up")],
                        default="pending",
                        max_length=10,
                        verbose_name="status",
                    ),
                ),
                ("attempts", models.PositiveIntegerField(default=0, verbose_name="attempts")),
                ("claim", models.UUIDField(null=True)),
                ("result", models.CharField(blank=True, max_length=300, verbose_name="last result")),
                (
                    "created_at",
                    models.DateTimeField(
                        db_index=True, default=django.utils.timezone.now, verbose_name="happened"
                    ),
                ),
                ("attempted_at", models.DateTimeField(null=True, verbose_name="last attempt")),
                (
                    "due_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, null=True, verbose_name="next attempt"
                    ),
                ),
                ("give_up_at", models.DateTimeField(default=agents.models.due_row.in_a_day)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="MailSetting",
            fields=[
                (
                    "id",
                    models.PositiveSmallIntegerField(
                        default=1, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "active",
                    models.BooleanField(
                        default=False,
                        help_text="To everyone with an email address who may decide an action, or settle its outcome.",
                        verbose_name="send mail",
                    ),
                ),
                (
                    "site_address",
                    models.CharField(
                        help_text="Links start with it, also in mail about hand-overs and to customers.",
                        max_length=200,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^https?://[^\\s/?#@]+[^\\s?#]*\\Z",
                                "Give an address such as https://example.com/.",
                            )
                        ],
                        verbose_name="address of this site",
                    ),
                ),
                (
                    "pause_minutes",
                    models.PositiveSmallIntegerField(
                        default=10,
                        help_text="The first mail goes at once. Whatever follows within this time is gathered in the next.",
                        validators=[django.core.validators.MaxValueValidator(720)],
                        verbose_name="minutes between mails",
                    ),
                ),
            ],
            options={
                "verbose_name": "mail to approvers",
                "verbose_name_plural": "mail to approvers",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Memory",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                ("text", models.CharField(max_length=300)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "verbose_name": "memory",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Mention",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Passage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("page", models.PositiveIntegerField(null=True)),
                ("length", models.PositiveIntegerField()),
                ("terms", models.TextField()),
                ("counts", models.TextField()),
                ("headings", models.TextField(blank=True)),
                ("text", models.TextField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Retrieved",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("thread", models.UUIDField()),
                ("number", models.PositiveIntegerField()),
                ("title", models.TextField()),
                ("headings", models.TextField(blank=True)),
                ("page", models.PositiveIntegerField(null=True)),
                ("text", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="RowSource",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "untrusted",
                    models.BooleanField(
                        default=True,
                        help_text="Switch this off only if nobody but staff can write any of the text.",
                        verbose_name="text is untrusted",
                    ),
                ),
                (
                    "due_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, editable=False, verbose_name="next look"
                    ),
                ),
                ("seen_at", models.DateTimeField(editable=False, null=True, verbose_name="last look")),
                ("error", models.TextField(blank=True, editable=False)),
                ("model", models.CharField(max_length=200, verbose_name="model")),
                (
                    "title_field",
                    models.CharField(
                        help_text="The field that names a row.", max_length=200, verbose_name="title"
                    ),
                ),
                (
                    "fields",
                    tools.plumbing.fields.JSONTextField(
                        blank=True,
                        default=list,
                        help_text="The fields to search and show.",
                        verbose_name="text",
                    ),
                ),
                (
                    "filter",
                    tools.plumbing.fields.JSONTextField(
                        blank=True,
                        default=dict,
                        help_text='Only rows that fit, such as {"is_public": true, "published_at__lte": "now"}.',
                        verbose_name="filter",
                    ),
                ),
                (
                    "scope",
                    models.CharField(
                        choices=[
                            ("admin", "Staff find what the admin shows them"),
                            ("owner", "Each signed-in person finds their own rows"),
                            ("public", "The base's whole audience finds all rows"),
                        ],
                        default="admin",
                        max_length=10,
                        verbose_name="scope",
                    ),
                ),
                (
                    "owner_path",
                    models.CharField(
                        blank=True,
                        help_text="When people find their own rows: the way from a row to the person whose it is.",
                        max_length=200,
                        verbose_name="owner",
                    ),
                ),
            ],
            options={
                "verbose_name": "rows of a model",
                "verbose_name_plural": "rows of models",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Sender",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=200)),
                ("address", models.CharField(db_index=True, max_length=200)),
                ("name", models.CharField(blank=True, max_length=100)),
                ("handle", models.CharField(blank=True, max_length=200)),
                ("language", models.CharField(blank=True, max_length=20)),
                ("link_digest", models.CharField(blank=True, db_index=True, max_length=64)),
                ("link_expires_at", models.DateTimeField(null=True)),
                ("heard_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("written_at", models.DateTimeField(null=True)),
                ("typing_for", tools.plumbing.fields.JSONTextField(null=True)),
                ("typing_due_at", models.DateTimeField(db_index=True, null=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="StaffNote",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("author", models.CharField(max_length=255)),
                ("text", models.TextField()),
                ("sent_with", models.CharField(blank=True, max_length=64)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                ("id", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("ends_at", models.DateTimeField(db_index=True)),
                ("count", models.PositiveIntegerField(default=0)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Term",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("token", models.CharField(max_length=8)),
                ("passages", models.PositiveIntegerField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Thread",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("is_over", models.BooleanField(default=False)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Trigger",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        max_length=60,
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^[A-Za-z0-9_-]+\\Z", "Use only letters, digits, _ and -."
                            )
                        ],
                        verbose_name="name",
                    ),
                ),
                (
                    "active",
                    models.BooleanField(
                        default=True,
                        help_text="What happens while this is off never starts a run.",
                        verbose_name="active",
                    ),
                ),
                (
                    "event",
                    models.CharField(
                        choices=[
                            ("create", "A row is created"),
                            ("change", "Fields of a row change"),
                            ("schedule", "On a schedule"),
                            ("request", "Another system posts to an address"),
                        ],
                        default="schedule",
                        max_length=10,
                        verbose_name="when",
                    ),
                ),
                ("model", models.CharField(blank=True, max_length=200, verbose_name="kind of row")),
                (
                    "fields",
                    tools.plumbing.fields.JSONTextField(
                        blank=True,
                        default=list,
                        help_text="The agent gets these, and the row's key.",
                        validators=[agents.features.triggers.models.validate_names],
                        verbose_name="fields to send",
                    ),
                ),
                (
                    "watch",
                    tools.plumbing.fields.JSONTextField(
                        blank=True,
                        default=list,
                        help_text="With none chosen, those that are sent.",
                        validators=[agents.features.triggers.models.validate_names],
                        verbose_name="fields to watch",
                    ),
                ),
                (
                    "filter",
                    tools.plumbing.fields.JSONTextField(
                        blank=True,
                        default=dict,
                        help_text='Only rows that fit once they are saved, such as {"resolved": false}.',
                        verbose_name="filter",
                    ),
                ),
                (
                    "schedule",
                    models.CharField(
                        blank=True,
                        help_text="Minute, hour, day, month and weekday.",
                        max_length=200,
                        validators=[agents.features.triggers.cron.validate_line],
                        verbose_name="cron line",
                    ),
                ),
                (
                    "timezone",
                    models.CharField(
                        blank=True,
                        max_length=64,
                        validators=[agents.features.triggers.cron.validate_zone],
                        verbose_name="time zone",
                    ),
                ),
                ("agent", models.CharField(max_length=60, verbose_name="agent")),
                ("message", models.TextField(blank=True, max_length=10000, verbose_name="message")),
                (
                    "write_back",
                    tools.plumbing.fields.JSONTextField(
                        blank=True,
                        default=dict,
                        help_text="For each field to fill in, the key of the agent's output that holds its value.",
                        verbose_name="write back",
                    ),
                ),
                (
                    "mail_to",
                    tools.plumbing.fields.JSONTextField(
                        blank=True,
                        default=list,
                        help_text="One address on each line.",
                        validators=[agents.features.triggers.models.validate_addresses],
                        verbose_name="mail the answer to",
                    ),
                ),
                (
                    "budget_cost",
                    models.DecimalField(
                        blank=True,
                        decimal_places=10,
                        max_digits=20,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="dollars at most",
                    ),
                ),
                (
                    "budget_tokens",
                    models.PositiveBigIntegerField(blank=True, null=True, verbose_name="tokens at most"),
                ),
                (
                    "budget_period",
                    models.CharField(
                        choices=[("day", "Day"), ("month", "Month")],
                        default="day",
                        max_length=5,
                        verbose_name="for each",
                    ),
                ),
                ("secret", tools.secrets.SecretField(blank=True, editable=False)),
                ("next_at", models.DateTimeField(editable=False, null=True)),
                ("failures", models.PositiveIntegerField(default=0, editable=False)),
                (
                    "paused",
                    models.CharField(
                        blank=True,
                        choices=[("failures", "Failures"), ("budget", "Budget"), ("obstacle", "Obstacle")],
                        editable=False,
                        max_length=10,
                    ),
                ),
                ("paused_at", models.DateTimeField(editable=False, null=True)),
                ("pause_reason", models.TextField(blank=True, editable=False)),
                ("tell_at", models.DateTimeField(editable=False, null=True)),
            ],
            options={
                "verbose_name": "trigger",
                "verbose_name_plural": "triggers",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Vector",
            fields=[
                ("id", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("embedder", models.CharField(db_index=True, max_length=32)),
                ("numbers", agents.features.knowledge.models.indexes.NumbersField()),
                ("unused_since", models.DateTimeField(null=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Visitor",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField(db_index=True)),
            ],
            options={
                "verbose_name": "visitor",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="WebSource",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "untrusted",
                    models.BooleanField(
                        default=True,
                        help_text="Switch this off only if nobody but staff can write any of the text.",
                        verbose_name="text is untrusted",
                    ),
                ),
                (
                    "due_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, editable=False, verbose_name="next look"
                    ),
                ),
                ("seen_at", models.DateTimeField(editable=False, null=True, verbose_name="last look")),
                ("error", models.TextField(blank=True, editable=False)),
                (
                    "url",
                    models.CharField(
                        help_text="Of one page or file, or of a sitemap for all that it lists.",
                        max_length=500,
                        validators=[tools.http.addresses.validate_url],
                        verbose_name="address",
                    ),
                ),
                (
                    "refresh_hours",
                    models.PositiveSmallIntegerField(
                        default=24,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(8760),
                        ],
                        verbose_name="hours between fetches",
                    ),
                ),
            ],
            options={
                "verbose_name": "web page or sitemap",
                "verbose_name_plural": "web pages and sitemaps",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Workflow",
            fields=[],
            options={
                "verbose_name": "workflow",
                "verbose_name_plural": "workflows",
                "proxy": True,
                "default_permissions": (),
                "indexes": [],
                "constraints": [],
            },
            bases=("steward.agent",),
        ),
        migrations.RemoveConstraint(
            model_name="run",
            name="steward_one_run_per_conversation",
        ),
        migrations.AddField(
            model_name="agent",
            name="bubble_colour",
            field=models.CharField(
                blank=True,
                db_default="",
                default="",
                help_text="Such as #1f6f5c.",
                max_length=7,
                validators=[
                    django.core.validators.RegexValidator(
                        "\\A#[0-9A-Fa-f]{6}\\Z", "Give a colour such as #1f6f5c."
                    )
                ],
                verbose_name="colour",
            ),
        ),
        migrations.AddField(
            model_name="agent",
            name="bubble_greeting",
            field=models.TextField(
                blank=True,
                db_default="",
                default="",
                help_text="Opens a new chat, in place of the description.",
                verbose_name="greeting",
            ),
        ),
        migrations.AddField(
            model_name="agent",
            name="bubble_origins",
            field=tools.plumbing.fields.JSONTextField(
                blank=True,
                db_default=models.Value("[]"),
                default=list,
                validators=[agents.models.agent.validate_texts, agents.models.agent.validate_origins],
                verbose_name="other sites",
            ),
        ),
        migrations.AddField(
            model_name="agent",
            name="bubble_position",
            field=models.CharField(
                blank=True,
                choices=[
                    ("", "Where the page's lines end"),
                    ("left", "Bottom left"),
                    ("right", "Bottom right"),
                ],
                db_default="",
                default="",
                max_length=5,
                verbose_name="position",
            ),
        ),
        migrations.AddField(
            model_name="agent",
            name="hand_over_on_failure",
            field=models.BooleanField(
                db_default=False,
                default=False,
                help_text="Staff get the conversation when a run fails or a budget is spent.",
                verbose_name="hand over when it fails",
            ),
        ),
        migrations.AddField(
            model_name="agent",
            name="knowledge",
            field=tools.plumbing.fields.JSONTextField(
                blank=True,
                db_default=models.Value("[]"),
                default=list,
                validators=[agents.models.agent.validate_texts],
                verbose_name="knowledge",
            ),
        ),
        migrations.AddField(
            model_name="agent",
            name="knows_user",
            field=models.BooleanField(
                db_default=False,
                default=False,
                help_text="The model is told the user's name, their language and their local time.",
                verbose_name="knows who asks",
            ),
        ),
        migrations.AddField(
            model_name="agent",
            name="memory",
            field=models.BooleanField(
                db_default=False,
                default=False,
                help_text="It can keep short facts about a signed-in user, who can see and delete them.",
                verbose_name="memory",
            ),
        ),
        migrations.AddField(
            model_name="agent",
            name="search_first",
            field=models.BooleanField(
                db_default=False,
                default=False,
                help_text="For small models: the message is looked up for them, and they get no tool to search.",
                verbose_name="search before every answer",
            ),
        ),
        migrations.AddField(
            model_name="agent",
            name="steps",
            field=tools.plumbing.fields.JSONTextField(
                blank=True, db_default=models.Value("[]"), default=list, verbose_name="steps"
            ),
        ),
        migrations.AddField(
            model_name="approval",
            name="earlier_changes",
            field=tools.plumbing.fields.JSONTextField(null=True),
        ),
        migrations.AddField(
            model_name="approval",
            name="edition",
            field=models.CharField(db_default="", default="", max_length=64),
        ),
        migrations.AddField(
            model_name="approval",
            name="kept",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="approval",
            name="outdated",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="attachment",
            name="text_size",
            field=models.PositiveIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="batch",
            name="write_back",
            field=tools.plumbing.fields.JSONTextField(null=True),
        ),
        migrations.AddField(
            model_name="batchrow",
            name="applied",
            field=tools.plumbing.fields.JSONTextField(null=True),
        ),
        migrations.AddField(
            model_name="batchrow",
            name="snapshot",
            field=tools.plumbing.fields.JSONTextField(null=True),
        ),
        migrations.AddField(
            model_name="budget",
            name="is_default",
            field=models.BooleanField(db_default=False, default=False, editable=False),
        ),
        migrations.AddField(
            model_name="budget",
            name="job",
            field=models.CharField(editable=False, max_length=100, null=True, unique=True),
        ),
        migrations.AddField(
            model_name="budget",
            name="label",
            field=models.CharField(
                db_default="", default="", editable=False, max_length=200, verbose_name="belongs to"
            ),
        ),
        migrations.AddField(
            model_name="conversation",
            name="email",
            field=models.EmailField(blank=True, db_default="", default="", max_length=254),
        ),
        migrations.AddField(
            model_name="conversation",
            name="has_line",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="conversation",
            name="held",
            field=models.CharField(
                blank=True,
                choices=[("", "No"), ("waiting", "Waiting"), ("overdue", "Overdue"), ("claimed", "Claimed")],
                db_default="",
                default="",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="conversation",
            name="seen_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="evalcase",
            name="cites",
            field=tools.plumbing.fields.JSONTextField(
                blank=True,
                db_default=models.Value("[]"),
                default=list,
                validators=[agents.features.evals.models.validate_phrases],
                verbose_name="cites",
            ),
        ),
        migrations.AddField(
            model_name="evalcase",
            name="offered_tools",
            field=tools.plumbing.fields.JSONTextField(
                blank=True,
                db_default=models.Value("[]"),
                default=list,
                validators=[agents.features.evals.models.validate_phrases],
                verbose_name="tools on offer",
            ),
        ),
        migrations.AddField(
            model_name="evalcase",
            name="tool_results",
            field=tools.plumbing.fields.JSONTextField(
                blank=True,
                null=True,
                validators=[agents.features.evals.models.validate_results],
                verbose_name="tool results",
            ),
        ),
        migrations.AddField(
            model_name="evalresult",
            name="cited",
            field=tools.plumbing.fields.JSONTextField(db_default=models.Value("[]"), default=list),
        ),
        migrations.AddField(
            model_name="evalrun",
            name="live",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="evalrun",
            name="recordings",
            field=tools.plumbing.fields.JSONTextField(null=True),
        ),
        migrations.AddField(
            model_name="message",
            name="kind",
            field=models.CharField(
                blank=True,
                choices=[("", "Of A Run"), ("staff", "Staff"), ("event", "Event"), ("outcome", "Outcome")],
                db_default="",
                default="",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="message",
            name="untrusted",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="provider",
            name="deployments",
            field=tools.plumbing.fields.JSONTextField(blank=True, editable=False, null=True),
        ),
        migrations.AddField(
            model_name="provider",
            name="max_concurrent",
            field=models.PositiveIntegerField(
                blank=True,
                help_text="For all its models and all workers together. Further calls wait. Empty: no limit.",
                null=True,
                validators=[django.core.validators.MinValueValidator(1)],
                verbose_name="calls at once",
            ),
        ),
        migrations.AddField(
            model_name="provider",
            name="strain",
            field=tools.plumbing.fields.JSONTextField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="awaited_model",
            field=models.CharField(blank=True, db_default="", default="", max_length=200),
        ),
        migrations.AddField(
            model_name="run",
            name="awaited_provider",
            field=models.PositiveBigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="delay",
            field=models.CharField(
                blank=True,
                choices=[
                    ("provider_busy", "The model is busy. Waiting for a turn…"),
                    (
                        "provider_unavailable",
                        "The model is unavailable for now. Waiting for it to come back…",
                    ),
                    ("timer", "Waiting for a time"),
                ],
                db_default="",
                default="",
                max_length=30,
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="job",
            field=models.CharField(blank=True, db_default="", default="", max_length=100),
        ),
        migrations.AddField(
            model_name="run",
            name="notices",
            field=tools.plumbing.fields.JSONTextField(null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="purpose",
            field=models.CharField(
                choices=[("answer", "Answer"), ("tool", "Tool"), ("internal", "Internal")],
                db_default="answer",
                default="answer",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="standing",
            field=models.CharField(
                blank=True,
                choices=[("", "Floor"), ("next", "Next"), ("aside", "Aside"), ("joined", "Joined")],
                db_default="",
                default="",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="runtotal",
            name="conversation_cost",
            field=models.DecimalField(
                db_default=Decimal("0"),
                decimal_places=10,
                default=Decimal("0"),
                max_digits=20,
                validators=[django.core.validators.MinValueValidator(0)],
            ),
        ),
        migrations.AddField(
            model_name="runtotal",
            name="conversations",
            field=models.BigIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="runtotal",
            name="rated_down",
            field=models.BigIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="runtotal",
            name="rated_up",
            field=models.BigIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="spending",
            name="job",
            field=models.CharField(db_default="", default="", max_length=100),
        ),
        migrations.AddField(
            model_name="spending",
            name="tags",
            field=models.TextField(db_default="", default=""),
        ),
        migrations.AddField(
            model_name="spending",
            name="uses",
            field=tools.plumbing.fields.JSONTextField(null=True),
        ),
        migrations.AddField(
            model_name="step",
            name="provider_id",
            field=models.PositiveBigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="webhook",
            name="gone_at",
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AlterField(
            model_name="agent",
            name="audience",
            field=models.CharField(
                choices=[
                    ("staff", "Staff"),
                    ("users", "Everyone who is signed in"),
                    ("groups", "Members of chosen groups"),
                    ("visitors", "Everyone, visitors who are not signed in too"),
                ],
                default="staff",
                max_length=10,
                verbose_name="audience",
            ),
        ),
        migrations.AlterField(
            model_name="budget",
            name="scope",
            field=models.CharField(
                choices=[
                    ("site", "The whole site"),
                    ("agent", "An agent"),
                    ("preset", "A preset"),
                    ("group", "A group, together"),
                    ("key", "An API key"),
                    ("user", "Each user"),
                    ("visitors", "All visitors, together"),
                ],
                max_length=10,
                verbose_name="applies to",
            ),
        ),
        migrations.AddIndex(
            model_name="approval",
            index=models.Index(
                condition=models.Q(("kept", True)), fields=["decided_at"], name="steward_approval_kept"
            ),
        ),
        migrations.AddIndex(
            model_name="spending",
            index=models.Index(fields=["job", "day"], name="steward_spending_job"),
        ),
        migrations.AddIndex(
            model_name="step",
            index=models.Index(
                condition=models.Q(("status__in", ("running", "waiting"))),
                fields=["run"],
                name="steward_step_open",
            ),
        ),
        migrations.AddConstraint(
            model_name="budget",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_default", True)),
                fields=("is_default",),
                name="steward_one_default_budget",
            ),
        ),
        migrations.AddField(
            model_name="channelmessage",
            name="channel",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="messages",
                to="steward.channel",
                verbose_name="channel",
            ),
        ),
        migrations.AddField(
            model_name="channelmessage",
            name="conversation",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="channel_messages",
                to="steward.conversation",
            ),
        ),
        migrations.AddField(
            model_name="channelmessage",
            name="run",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="channel_messages",
                to="steward.run",
            ),
        ),
        migrations.AddField(
            model_name="channelupdate",
            name="channel",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="updates",
                to="steward.channel",
            ),
        ),
        migrations.AddField(
            model_name="firing",
            name="run",
            field=models.OneToOneField(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="firing",
                to="steward.run",
            ),
        ),
        migrations.AddField(
            model_name="handover",
            name="claimed_by",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="steward_handovers",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="handover",
            name="conversation",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="handovers",
                to="steward.conversation",
            ),
        ),
        migrations.AddField(
            model_name="knowledgebase",
            name="embedding_preset",
            field=models.ForeignKey(
                blank=True,
                help_text="A preset of an embedding model, to find passages by meaning too. It is sent all the text.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="knowledge",
                to="steward.preset",
                verbose_name="embedding preset",
            ),
        ),
        migrations.AddField(
            model_name="knowledgebase",
            name="groups",
            field=models.ManyToManyField(
                blank=True, related_name="steward_knowledge", to="auth.group", verbose_name="groups"
            ),
        ),
        migrations.AddField(
            model_name="indexing",
            name="base",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="indexing",
                to="steward.knowledgebase",
            ),
        ),
        migrations.AddField(
            model_name="index",
            name="base",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="indexes",
                to="steward.knowledgebase",
            ),
        ),
        migrations.AddField(
            model_name="document",
            name="base",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="documents",
                to="steward.knowledgebase",
            ),
        ),
        migrations.AddField(
            model_name="letter",
            name="conversation",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="letters",
                to="steward.conversation",
            ),
        ),
        migrations.AddField(
            model_name="letter",
            name="user",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="steward_letters",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="mail",
            name="user",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="steward_mails",
                to=settings.AUTH_USER_MODEL,
                verbose_name="to",
            ),
        ),
        migrations.AddConstraint(
            model_name="mailsetting",
            constraint=models.CheckConstraint(condition=models.Q(("id", 1)), name="steward_one_mail_setting"),
        ),
        migrations.AddField(
            model_name="memory",
            name="user",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="steward_memories",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="mention",
            name="approval",
            field=models.OneToOneField(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="mention",
                to="steward.approval",
            ),
        ),
        migrations.AddField(
            model_name="mention",
            name="step",
            field=models.OneToOneField(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="mention",
                to="steward.step",
            ),
        ),
        migrations.AddField(
            model_name="passage",
            name="document",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="passages", to="steward.document"
            ),
        ),
        migrations.AddField(
            model_name="passage",
            name="index",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="passages", to="steward.index"
            ),
        ),
        migrations.AddField(
            model_name="retrieved",
            name="conversation",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="steward.conversation",
            ),
        ),
        migrations.AddField(
            model_name="retrieved",
            name="document",
            field=models.ForeignKey(
                db_constraint=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="steward.document",
            ),
        ),
        migrations.AddField(
            model_name="retrieved",
            name="run",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="steward.run"
            ),
        ),
        migrations.AddField(
            model_name="rowsource",
            name="base",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="rows",
                to="steward.knowledgebase",
                verbose_name="knowledge base",
            ),
        ),
        migrations.AddField(
            model_name="document",
            name="rows",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="documents",
                to="steward.rowsource",
            ),
        ),
        migrations.AddField(
            model_name="sender",
            name="channel",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="senders",
                to="steward.channel",
            ),
        ),
        migrations.AddField(
            model_name="sender",
            name="user",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="steward_senders",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="channelmessage",
            name="sender",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="messages",
                to="steward.sender",
                verbose_name="to",
            ),
        ),
        migrations.AddField(
            model_name="staffnote",
            name="conversation",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="staff_notes",
                to="steward.conversation",
            ),
        ),
        migrations.AddField(
            model_name="term",
            name="index",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="steward.index",
            ),
        ),
        migrations.AddField(
            model_name="thread",
            name="conversation",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="channel_thread",
                to="steward.conversation",
            ),
        ),
        migrations.AddField(
            model_name="thread",
            name="sender",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="threads", to="steward.sender"
            ),
        ),
        migrations.AddField(
            model_name="trigger",
            name="owner",
            field=models.ForeignKey(
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="steward_own_triggers",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="trigger",
            name="run_as",
            field=models.ForeignKey(
                blank=True,
                help_text="The agent sees and changes only what this user may.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="steward_triggers",
                to=settings.AUTH_USER_MODEL,
                verbose_name="run as",
            ),
        ),
        migrations.AddField(
            model_name="firing",
            name="trigger",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="firings",
                to="steward.trigger",
            ),
        ),
        migrations.AddField(
            model_name="passage",
            name="vector",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="passages",
                to="steward.vector",
            ),
        ),
        migrations.AddField(
            model_name="sender",
            name="visitor",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="senders",
                to="steward.visitor",
            ),
        ),
        migrations.AddField(
            model_name="attachment",
            name="visitor",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="attachments",
                to="steward.visitor",
            ),
        ),
        migrations.AddField(
            model_name="conversation",
            name="visitor",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="conversations",
                to="steward.visitor",
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="visitor",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="runs",
                to="steward.visitor",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("standing__in", ("next", "aside"))),
                fields=["conversation"],
                name="steward_run_line",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("standing", ""), ("status__in", ("queued", "running", "waiting"))),
                fields=("conversation",),
                name="steward_one_run_per_conversation",
            ),
        ),
        migrations.AddField(
            model_name="websource",
            name="base",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="web",
                to="steward.knowledgebase",
                verbose_name="knowledge base",
            ),
        ),
        migrations.AddField(
            model_name="document",
            name="web",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="documents",
                to="steward.websource",
            ),
        ),
        migrations.AddIndex(
            model_name="channelupdate",
            index=models.Index(
                condition=models.Q(("status", "pending")),
                fields=["channel", "sender"],
                name="steward_update_due",
            ),
        ),
        migrations.AddConstraint(
            model_name="channelupdate",
            constraint=models.UniqueConstraint(fields=("channel", "key"), name="steward_update_once"),
        ),
        migrations.AddConstraint(
            model_name="handover",
            constraint=models.UniqueConstraint(
                condition=models.Q(("closed_at", None)),
                fields=("conversation",),
                name="steward_one_open_handover",
            ),
        ),
        migrations.AddConstraint(
            model_name="index",
            constraint=models.UniqueConstraint(
                condition=models.Q(("live", True)), fields=("base",), name="steward_index_live"
            ),
        ),
        migrations.AddIndex(
            model_name="letter",
            index=models.Index(
                condition=models.Q(("status", "pending")), fields=["due_at"], name="steward_letter_due"
            ),
        ),
        migrations.AddIndex(
            model_name="mail",
            index=models.Index(
                condition=models.Q(("status", "pending")), fields=["due_at"], name="steward_mail_due"
            ),
        ),
        migrations.AddConstraint(
            model_name="retrieved",
            constraint=models.UniqueConstraint(fields=("thread", "number"), name="steward_retrieved_number"),
        ),
        migrations.AddConstraint(
            model_name="rowsource",
            constraint=models.UniqueConstraint(fields=("base", "model"), name="steward_rowsource_model"),
        ),
        migrations.AddIndex(
            model_name="channelmessage",
            index=models.Index(
                condition=models.Q(("status", "pending")),
                fields=["sender", "id"],
                name="steward_outgoing_due",
            ),
        ),
        migrations.AddIndex(
            model_name="term",
            index=models.Index(fields=["index", "token"], name="steward_term_token"),
        ),
        migrations.AddIndex(
            model_name="firing",
            index=models.Index(fields=["trigger", "created_at"], name="steward_firing_log"),
        ),
        migrations.AddIndex(
            model_name="firing",
            index=models.Index(fields=["outcome", "trigger", "created_at"], name="steward_firing_line"),
        ),
        migrations.AddIndex(
            model_name="firing",
            index=models.Index(
                condition=models.Q(("status", "pending")), fields=["due_at"], name="steward_firing_due"
            ),
        ),
        migrations.AddConstraint(
            model_name="firing",
            constraint=models.UniqueConstraint(fields=("trigger", "identity"), name="steward_firing_once"),
        ),
        migrations.AddConstraint(
            model_name="sender",
            constraint=models.UniqueConstraint(fields=("channel", "key"), name="steward_sender_once"),
        ),
        migrations.AddConstraint(
            model_name="websource",
            constraint=models.UniqueConstraint(fields=("base", "url"), name="steward_websource_url"),
        ),
        migrations.AddIndex(
            model_name="document",
            index=models.Index(
                condition=models.Q(("due_at__isnull", False)),
                fields=["base", "unread", "due_at"],
                name="steward_document_due",
            ),
        ),
        migrations.AddIndex(
            model_name="document",
            index=models.Index(fields=["base", "status"], name="steward_document_status"),
        ),
        migrations.AddConstraint(
            model_name="document",
            constraint=models.UniqueConstraint(fields=("base", "key"), name="steward_document_key"),
        ),
    ]
