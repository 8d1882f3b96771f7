"""Checks of a live site, for whoever operates it. Each problem comes with its remedy."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Literal, NamedTuple

import redis
from django.db import Error, connection
from django.db.migrations.executor import MigrationExecutor

from agents import disks, providers, redis_address
from agents.conf import conf
from agents.definitions import catalog
from agents.engine import celery_app
from agents.models import Agent, Preset, Provider, Run, Worker
from agents.services.configuration.inventory import Inventory
from agents.services.configuration.references import TOOL, all_references
from agents.services.site import stored_secrets
from tools import registry, secrets
from tools.plumbing.connections import is_pooled

TIMEOUT_SECONDS = 3


class Finding(NamedTuple):
    level: Literal["ok", "warning", "failed", "skipped"]
    text: str
    remedy: str = ""


Check = Callable[[], Iterable[Finding]]


def diagnose(more: Mapping[str, Check], *, call_models: bool = False) -> Iterator[tuple[str, Finding]]:
    """Findings by topic, as they come. The checks in `more` need the database."""
    checks: dict[str, Check] = {
        "Database": _database,
        "Migrations": _migrations,
        "Broker": _broker,
        "Workers": _workers,
        "Providers": partial(_providers, call_models),
        "Agents": _agents,
        "Secrets": _secrets,
        **more,
    }
    tables_usable = True
    for topic, check in checks.items():
        if not tables_usable and check is not _broker:
            yield topic, Finding("skipped", "It needs a working, migrated database.")
            continue
        try:
            findings = list(check()) or [Finding("ok", "No problems.")]
        except Exception as error:  # one broken part must not hide the state of the others
            text = f"The check itself failed: {type(error).__name__}: {_line(error)}"
            findings = [Finding("failed", text, "Mend that, and run this again.")]
        if check in (_database, _migrations) and findings[0].level == "failed":
            tables_usable = False
        yield from ((topic, finding) for finding in findings)


def _line(error: object) -> str:
    return " ".join(str(error).split())


def _database() -> Iterator[Finding]:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except Error as error:
        remedy = "Start the database, or correct DATABASE_URL (in your own project, DATABASES)."
        yield Finding("failed", f"{connection.display_name} cannot be reached: {_line(error)}", remedy)
    else:
        pooled = connection.Database.__name__ == "psycopg" and is_pooled(connection.connection)  # type: ignore[attr-defined]
        yield Finding("ok", f"{connection.display_name} answers{' through a pooler' if pooled else ''}.")
        if pooled and not _has_no_server_cursors():
            remedy = "Set DISABLE_SERVER_SIDE_CURSORS in DATABASES."
            yield Finding("warning", "In transaction mode, a tool that calls iterator() will fail.", remedy)
    for folder in disks.full_folders():
        yield Finding("warning", f"The disk of {folder} is full.", "Free some space, or enlarge it.")


def _has_no_server_cursors() -> bool:
    with connection.chunked_cursor() as cursor:
        return connection.settings_dict.get("DISABLE_SERVER_SIDE_CURSORS") or not hasattr(cursor, "name")


def _migrations() -> Iterator[Finding]:
    executor = MigrationExecutor(connection)
    if plan := executor.migration_plan(executor.loader.graph.leaf_nodes()):
        labels = ", ".join(sorted({migration.app_label for migration, _ in plan}))
        yield Finding("failed", f"Not applied: {len(plan)}, of {labels}.", "Run `manage.py migrate`.")
    else:
        yield Finding("ok", "All are applied.")


def _broker() -> Iterator[Finding]:
    if not conf.REDIS_URL:
        yield Finding("ok", "None is set, so the web process runs the agents itself.")
        return
    try:
        timeouts = {"socket_timeout": TIMEOUT_SECONDS, "socket_connect_timeout": TIMEOUT_SECONDS}
        with redis.Redis.from_url(redis_address.for_client(conf.REDIS_URL), retry=None, **timeouts) as client:
            client.ping()
    except redis.RedisError as error:
        remedy = "Start it, or correct REDIS_URL."
        if conf.REDIS_URL.startswith("rediss:"):
            remedy += " If its certificate is your own, ?ssl_ca_certs= must name the file of its authority."
        yield Finding("failed", f"Redis does not answer: {_line(error)}", remedy)
        return
    try:
        with celery_app().connection_for_write(connect_timeout=TIMEOUT_SECONDS) as broker:
            broker.ensure_connection(max_retries=0)
    except Exception as error:  # each of Celery's transports has errors of its own
        remedy = "Start it, or correct CELERY_BROKER_URL."
        yield Finding("failed", f"Celery's broker does not answer: {_line(error)}", remedy)
    else:
        yield Finding("ok", "Redis and Celery's broker answer.")


def _workers() -> Iterator[Finding]:
    workers = list(Worker.objects.alive())
    queued = Run.objects.filter(status="queued", root=None).count()
    if workers:
        busy, capacity = sum(each.busy for each in workers), sum(each.capacity for each in workers)
        yield Finding("ok", f"Alive: {len(workers)}. Places in use: {busy} of {capacity}. Queued: {queued}.")
    elif conf.REDIS_URL:
        yield Finding("failed", f"None is alive. Queued runs: {queued}.", "Start `steward worker`.")
    else:
        remedy = "Start the site and open a page: the web process takes runs from its first request on."
        yield Finding("failed" if queued else "warning", f"None is alive. Queued runs: {queued}.", remedy)


def _providers(call_models: bool) -> Iterator[Finding]:
    presets = list(Preset.objects.select_related("provider"))
    if not any(preset.active for preset in presets):
        remedy = "Add a provider and a preset in the admin, or make a preset the active one."
        yield Finding("failed", "No preset is active, so agents that name none have no model.", remedy)
    with ThreadPoolExecutor(8) as pool:  # a server that is down takes its whole timeout
        yield from pool.map(partial(_preset, call_model=call_models), presets)


def _preset(preset: Preset, *, call_model: bool) -> Finding:
    provider: Provider = preset.provider
    name = f"Preset {preset.key}, at {provider.name}"
    if provider.kind == "demo":
        remedy = "Add a provider and a preset in the admin, and make that preset the active one."
        text = f"{name}: the rule-based demo, which is not an AI model."
        return Finding("warning", text, remedy) if preset.active else Finding("ok", text)
    mend = "Check that the server is up, and the provider's address and key in the admin."
    try:
        endpoint = provider.endpoint(
            preset.model, parameters=preset.parameters, max_output_tokens=preset.max_output_tokens
        )
        if call_model:
            result = providers.check_connection(endpoint)[-1]
            text = f"{name}: {_line(result.text)}"
            return Finding("ok", text) if result.ok else Finding("failed", text, mend)
        models = providers.list_models(endpoint)
    except providers.ProviderError as error:
        text = f"{name}: {_line(error.detail or error.message)}"
        if error.code in ("provider_unreachable", "provider_auth"):
            return Finding("failed", text, mend)
        return Finding("warning", text, "Some servers list no models. Try a real call with --call-models.")
    if preset.model not in models:
        remedy = "Correct the preset's model, or try a real call with --call-models."
        return Finding("warning", f"{name}: the server does not list the model {preset.model}.", remedy)
    return Finding("ok", f"{name}: the server offers {preset.model}.")


def _agents() -> Iterator[Finding]:
    inventory = Inventory()
    live = [spec for name, spec in inventory.agents.items() if name in inventory.active_agents]
    held = {spec.name: {tool.name for tool in inventory.tools_of(spec)} for spec in live}
    uses = (use for each in all_references() if each.essential for use in each.uses(inventory))
    for reference, holder, name in uses:
        target = reference.target
        if target.names(inventory).get(name):
            continue
        if reference.model is not Agent:
            who, where = f"The {holder._meta.verbose_name} {holder}", "it on its page in the admin"
        elif holder in live and not (target is TOOL and name in held[holder.name]):  # code may hold its own
            who, where = (
                holder.name,
                f"the agent {'in its class' if holder.in_code else 'on its page in the admin'}",
            )
        else:
            continue
        text = f"{who} names the {target.noun} {name!r}, which is missing or inactive."
        is_switched_off = target is TOOL and name in target.names(inventory)
        yield Finding(
            "warning" if is_switched_off else "failed",
            text,
            f"Add or switch on that {target.noun}, or change {where}.",
        )
    switched_off = inventory.tools.keys() - registry.all_tools().keys()
    for agent, tools in held.items():
        for name in sorted(tools & switched_off):
            text = f"{agent} has the tool {name!r}, which is switched off."
            yield Finding("warning", text, "Switch it on in the tool catalogue, or take it from the agent.")
    for name in catalog.shadowed():
        text = f"The code agent {name} hides the admin's agent of that name."
        yield Finding("warning", text, "Rename or delete the one in the admin.")


def _secrets() -> Iterator[Finding]:
    for stored in stored_secrets.all_stored():
        if not stored_secrets.is_readable(stored):
            yield Finding("failed", f"Unreadable: {stored}.", str(secrets.SecretUnreadable()))
