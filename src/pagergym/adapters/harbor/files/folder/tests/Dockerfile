ARG BASE=debian:13-slim
FROM $BASE

RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        bubblewrap ca-certificates libseccomp2 mmdebstrap python3-venv uidmap util-linux \
    && rm -rf /var/lib/apt/lists/*

COPY requirements.txt /tests/
RUN python3 -m venv /opt/grader && /opt/grader/bin/pip install --no-cache-dir -r /tests/requirements.txt
ENV PATH=/opt/grader/bin:$PATH

COPY . /tests/
WORKDIR /app
