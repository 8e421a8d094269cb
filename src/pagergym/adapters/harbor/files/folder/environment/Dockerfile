ARG BASE=debian:13-slim
FROM $BASE

RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        prometheus-alertmanager promtool python3 python3-pytest python3-yaml \
    && rm -rf /var/lib/apt/lists/*

COPY --chown=nobody app /app
WORKDIR /app
