# The standalone site with a worker. This file has never been run: see docs/production.md.
x-steward: &steward
  build: .
  restart: unless-stopped
  init: true
  env_file: .env
  environment:
    STEWARD_HOME: /var/lib/steward
    DATABASE_URL: postgres://steward:${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}@postgres/steward
    REDIS_URL: redis://redis:6379/0
    # The proxy arrives from Docker's gateway, whose address varies. The port is open on loopback only.
    FORWARDED_ALLOW_IPS: "*"
  volumes:
    - home:/var/lib/steward

services:
  web:
    <<: *steward
    ports:
      - 127.0.0.1:8000:8000
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_started}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s
      start_period: 2m

  worker:
    <<: *steward
    command: [steward, worker]
    # Longer than a tool's timeout, so that an external call can finish.
    stop_grace_period: 1m
    depends_on:
      web: {condition: service_healthy} # it migrates

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: steward
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, steward]
      interval: 5s
      start_period: 1m

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]

volumes:
  database:
  home:
