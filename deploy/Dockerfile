# The server. Build from the project's root: docker build -f deploy/Dockerfile -t roomprint .

FROM python:3.11-slim-bookworm AS build
RUN apt-get update && apt-get install -y --no-install-recommends g++
RUN python -m venv /opt/roomprint
ENV PATH=/opt/roomprint/bin:$PATH PIP_NO_CACHE_DIR=1
WORKDIR /src

# openTSNE has no wheel for ARM, and its x86 wheel needs AVX2, which small servers and many virtual machines lack.
COPY constraints.txt deploy/portable-compiler ./
RUN CC="sh $PWD/portable-compiler gcc" CXX="sh $PWD/portable-compiler g++" \
    pip install -c constraints.txt --no-deps --no-binary openTSNE openTSNE

COPY pyproject.toml README.md ./
COPY agent agent
COPY custom_components custom_components
COPY deploy deploy
COPY server server
COPY shared shared
RUN pip install -c constraints.txt --no-compile '.[server,postgres,cluster]' && pip uninstall --yes pip setuptools
# Libraries' own tests and debugging symbols never run. The bytecode stays, as the server's user cannot write it.
# The folders named *.libs are left alone, because stripping breaks the libraries that auditwheel has patched.
RUN cd /opt/roomprint/lib/python*/site-packages \
    && find . -type d -name tests -prune -exec rm -r {} + \
    && find . -name '*.c' -delete -o -name '*.cpp' -delete -o -name '*.pyx' -delete -o -name '*.a' -delete \
    && find . -name '*.so' -not -path '*.libs/*' -exec strip --strip-debug {} + \
    && python -m compileall -q -j 0 .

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
