import subprocess
import sys

import pytest

from tests.project.processes import environment, run
from tests.support.services import free_port

FILL_THE_POOL_THEN_QUERY = """
import django; django.setup()
from django.db import connection
connection.pool.open()
held = [connection.pool.getconn() for _ in range(10)]
for each in held:
    connection.pool.putconn(each)
print("full", flush=True)
input()
with connection.cursor() as cursor:
    print(cursor.execute("select 42").fetchone()[0])
"""


@pytest.mark.needs_postgres
def test_the_first_query_after_a_postgres_restart_succeeds(tmp_path, postgres_server):
    env = environment(tmp_path, DATABASE_URL=postgres_server.url, DJANGO_SETTINGS_MODULE="project.settings")
    command = [sys.executable, "-c", FILL_THE_POOL_THEN_QUERY]
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as site:
        assert site.stdout.readline() == "full\n"
        postgres_server.restart()
        assert site.communicate("\n")[0] == "42\n"


# The line takes two seconds to serve, which is four times the pool's timeout.
QUEUE_FOR_ONE_CONNECTION = """
import django; django.setup()
from concurrent.futures import ThreadPoolExecutor
from django.db import connection
connection.pool.open(wait=True)
connection.pool.timeout = 0.5

def query(_):
    with connection.cursor() as cursor:
        cursor.execute("select pg_sleep(0.01)")
    connection.close()

print(len(list(ThreadPoolExecutor(200).map(query, range(200)))))
"""


@pytest.mark.needs_postgres
def test_a_long_line_for_a_connection_is_no_outage(tmp_path, postgres_server):
    env = {"DATABASE_URL": postgres_server.url, "STEWARD_DATABASE_CONNECTIONS": "1"}
    env["DJANGO_SETTINGS_MODULE"] = "project.settings"
    result = run(tmp_path, "-c", QUEUE_FOR_ONE_CONNECTION, program=[sys.executable], **env)
    assert result.stdout == "200\n", result.stderr


def test_publishing_while_redis_is_down_fails_without_pausing_to_retry(tmp_path):
    code = "import time; time.sleep = exit; import project; project.celery_app.send_task('steward.any')"
    result = run(tmp_path, "-c", code, program=[sys.executable], REDIS_URL=f"redis://127.0.0.1:{free_port()}")
    assert result.stderr.splitlines()[-1].startswith("kombu.exceptions.OperationalError")
