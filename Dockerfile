# `pagergym serve`, with the sandbox image inside. Build it with scripts/container.sh, which first
# packs that image: making it takes mounts, which a build may not use. See docs/deploying.md.
ARG BASE=debian:13-slim
FROM $BASE

RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        bubblewrap ca-certificates libseccomp2 mmdebstrap python3-venv runc uidmap util-linux \
    && rm -rf /var/lib/apt/lists/*

ADD build/sandbox.tar /var/cache/pagergym/

COPY pyproject.toml README.md LICENSE constraints/main.txt /tmp/pagergym/
COPY src /tmp/pagergym/src
ENV PATH=/opt/pagergym/bin:$PATH
RUN python3 -m venv /opt/pagergym \
    && pip install --no-cache-dir --constraint /tmp/pagergym/main.txt /tmp/pagergym \
    && rm -r /tmp/pagergym \
    && python -c "from pagergym.sandbox import image; assert image.is_built(), 'a stale sandbox.tar'"

EXPOSE 8000
# With cgroup version 2 alone, it must be the only process, so no init goes before it.
ENTRYPOINT ["pagergym"]
# It refuses to start without PAGERGYM_TOKEN.
CMD ["serve", "--host", "0.0.0.0"]
