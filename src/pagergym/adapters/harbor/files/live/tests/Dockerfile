ARG BASE=debian:13-slim
FROM $BASE

RUN apt-get update \
    && apt-get install --yes --no-install-recommends python3 \
    && rm -rf /var/lib/apt/lists/*

COPY . /tests/
