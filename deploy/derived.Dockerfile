# Adds your own files, for the engine and for the step that builds Triton's repository alike:
#
#   docker build -f deploy/derived.Dockerfile -t my-facewire SITE
#
# The folder SITE holds any of plugins/ (wheels or source folders), models/, calibrations/ and weights/.
# With weights/, add --build-arg WEIGHTS=yes.
ARG BASE=facewire
# hadolint ignore=DL3006
FROM ${BASE}

ARG WEIGHTS
ENV FACEWIRE_WEIGHTS=${WEIGHTS:+/opt/facewire/weights}
USER 0
RUN --mount=type=bind,target=/site,rw \
    set -e; \
    if [ -d /site/weights ] && [ -z "$FACEWIRE_WEIGHTS" ]; then \
        echo "weights/ would go unused: add --build-arg WEIGHTS=yes" >&2; exit 1; \
    fi; \
    if [ -d /site/plugins ]; then pip install --no-cache-dir /site/plugins/*; fi; \
    for part in models calibrations weights; do \
        if [ -d "/site/$part" ]; then cp -RL "/site/$part" /opt/facewire/; fi; \
    done; \
    chmod -R a+rX /opt/facewire
USER 10001:10001
# A network or weights that cannot be loaded fail the build, and not the rollout.
RUN facewire models export-triton /tmp/check --cpu && rm -r /tmp/check
