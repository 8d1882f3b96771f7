# The standalone site. This file has never been built: see docs/production.md.
FROM python:3.13-slim AS build
RUN pip install --no-cache-dir uv==0.13.15
ENV UV_PROJECT_ENVIRONMENT=/opt/steward UV_COMPILE_BYTECODE=1
WORKDIR /source
# The dependencies come first, so that a change to the code does not install them again.
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --all-extras --no-install-project
COPY . .
RUN uv sync --frozen --no-dev --all-extras --no-editable

FROM python:3.13-slim
RUN useradd --uid 1000 --create-home --home-dir /var/lib/steward steward
COPY --from=build /opt/steward /opt/steward
ENV PATH=/opt/steward/bin:$PATH STEWARD_HOME=/var/lib/steward PYTHONUNBUFFERED=1
USER steward
WORKDIR /var/lib/steward
VOLUME /var/lib/steward
EXPOSE 8000
CMD ["steward", "serve", "--host", "0.0.0.0", "--no-worker"]
