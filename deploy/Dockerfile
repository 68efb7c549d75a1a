FROM python:3.11.13-slim-bookworm

RUN pip install --no-cache-dir uv==0.14.0 && useradd --create-home --uid 1000 belowline

WORKDIR /source
ENV UV_PROJECT_ENVIRONMENT=/opt/belowline
COPY pyproject.toml uv.lock ./
RUN uv sync --locked --no-dev --no-cache --no-install-project
COPY . .
RUN uv sync --locked --no-dev --no-cache --no-editable \
    && install -d -o belowline -m 700 /project

USER belowline
WORKDIR /project
ENV PATH=/opt/belowline/bin:$PATH PYTHONSAFEPATH=1 PYTHONUNBUFFERED=1
CMD ["belowline", "serve"]
