# The server. Build from the project's root: docker build -f deploy/Dockerfile -t roomprint .

FROM python:3.11-slim-bookworm AS build
# openTSNE has no wheel for ARM, so there pip compiles it.
RUN apt-get update && apt-get install -y --no-install-recommends build-essential
WORKDIR /src
COPY pyproject.toml constraints.txt README.md ./
COPY agent agent
COPY deploy deploy
COPY server server
COPY shared shared
RUN python -m venv /opt/roomprint \
    && /opt/roomprint/bin/pip install --no-cache-dir -c constraints.txt '.[server,postgres,cluster]'

FROM python:3.11-slim-bookworm
# libgomp1 is the OpenMP runtime that a compiled openTSNE links to.
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --create-home roomprint && install -d -o roomprint -g roomprint -m 700 /data
COPY --from=build /opt/roomprint /opt/roomprint
ENV PATH=/opt/roomprint/bin:$PATH PYTHONUNBUFFERED=1
USER 10001
VOLUME /data
EXPOSE 8000
# http.client, because urllib would send this through any proxy that the container is given.
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000, timeout=4); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
CMD ["roomprint", "serve", "--data", "/data", "--host", "0.0.0.0", "--port", "8000"]
