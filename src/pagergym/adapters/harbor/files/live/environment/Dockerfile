# The agent's own machine. The systems that it repairs are elsewhere, behind `oncall`.
ARG BASE=debian:13-slim
FROM $BASE

RUN apt-get update \
    && apt-get install --yes --no-install-recommends python3 \
    && rm -rf /var/lib/apt/lists/*

COPY oncall /usr/local/bin/oncall
RUN chmod 755 /usr/local/bin/oncall && install -d -o nobody /app
WORKDIR /app
