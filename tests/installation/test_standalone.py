import secrets

import pytest

from tests.installation.environment import documented
from tests.installation.sites import InstalledSite
from tests.installation.visitor import log_in, open_pages, run_the_main_job
from tests.support.site import ROOT

pytestmark = pytest.mark.timeout(600)


def files_in(directory):
    files = (path for path in directory.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {str(path.relative_to(directory)) for path in files}


def use(site, model):
    done = run_the_main_job(site.client(site.steward("key", "admin")), model)
    pages = ["/", "/admin/", "/admin/steward/", f"/admin/steward/run/{done['id']}/change/", "/api/v1/docs/"]
    open_pages(log_in(site.client(), "/accounts/login/", "admin"), pages, "/static/")


@pytest.mark.parametrize("source", ["wheel", "sdist", "git"])
def test_steward_serve_works_without_extras(environment, model, source):
    environment.install(f"django-steward @ {getattr(environment, source)}")

    (packages,) = environment.bin.parent.glob("lib/*/site-packages")
    assert files_in(packages / "agents/templates") == files_in(ROOT / "templates")
    assert files_in(packages / "agents/static") == files_in(ROOT / "agents/static")
    assert not {"project", "tests", "templates", "psycopg", "mcp"} & {
        path.name for path in packages.iterdir()
    }
    with InstalledSite(environment, model) as site:
        use(site, model)
        assert "Traceback" not in site.logs()


@pytest.mark.needs_redis
@pytest.mark.needs_postgres
def test_the_documented_production_settings_pass_the_deployment_check_and_run_agents(
    environment, model, postgres_server, redis_server, tmp_path
):
    environment.install(f"django-steward[postgres] @ {environment.wheel}")
    (block,) = documented("production.md", "ini")
    settings = dict(line.split("=") for line in block.replace("GENERATED", secrets.token_urlsafe(50)).split())
    ours = {
        "STEWARD_HOME": tmp_path,
        "DATABASE_URL": postgres_server.create_database(),
        "REDIS_URL": redis_server.create_database(),
    }
    assert ours.keys() < settings.keys()

    with InstalledSite(environment, model, **settings | ours) as site:
        assert "no issues" in site.steward("manage", "check", "--deploy", "--fail-level", "DEBUG")
        assert site.client().get("/").status_code == 301
        api = site.client(site.steward("key", "admin"))
        api.headers["X-Forwarded-Proto"] = "https"
        run_the_main_job(api, model)
