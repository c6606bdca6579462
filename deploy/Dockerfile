# From the repository's root:  docker build -f deploy/Dockerfile -t facewire .
# The two models come from the hub, or from a folder:  --build-context models=DIR
FROM scratch AS models

FROM python:3.14-slim-bookworm AS base
ENV PATH=/opt/venv/bin:$PATH

FROM base AS build
COPY . /source
RUN python -m venv /opt/venv && pip install --no-cache-dir '/source[triton,postgres]'
COPY --from=models / /fetched/models/
RUN FACEWIRE_CACHE=/fetched facewire models use standard && chmod -R a+rX /fetched/models

FROM base
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /tmp facewire \
    && install -d -o facewire -g facewire -m 700 /data /cache
COPY --from=build /opt/venv /opt/venv
COPY --from=build /fetched/models /opt/facewire/models
# It writes only to /data, /cache and /tmp. It will not serve this address without a key and TLS.
ENV HOME=/tmp \
    FACEWIRE_HOME=/opt/facewire \
    FACEWIRE_MODELS=/opt/facewire/models \
    FACEWIRE_CACHE=/cache \
    FACEWIRE_STORE=/data/gallery.db \
    FACEWIRE_LISTEN=0.0.0.0:50051 \
    FACEWIRE_METRICS=127.0.0.1:9464
USER 10001:10001
EXPOSE 50051
HEALTHCHECK --start-period=5m --timeout=5s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1:9464'); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["facewire"]
CMD ["serve"]
