"""Settings, logging and the database, for the payments service and the worker."""

import contextlib
import logging
import logging.handlers
import os
import socket
import sys
import time

import psycopg2


def setting(name):
    value = os.environ.get(name)
    if not value:
        sys.exit(f"{name} is not set")
    return value


def start_log(service):
    handler = logging.handlers.WatchedFileHandler(f"{setting('LOG_DIR')}/{service}.log")
    formatter = logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%dT%H:%M:%SZ")
    formatter.converter = time.gmtime
    handler.setFormatter(formatter)
    logging.basicConfig(level=os.environ.get("LOG_LEVEL", "INFO").upper(), handlers=[handler])
    return logging.getLogger(service)


@contextlib.contextmanager
def transaction(service):
    """A cursor on a connection of its own. It commits unless the block raises."""
    connection = psycopg2.connect(
        setting("DATABASE_URL"),
        application_name=service,
        connect_timeout=5,
        options=f"-c statement_timeout={os.environ.get('DB_STATEMENT_TIMEOUT_MS', 2000)}",
    )
    with contextlib.closing(connection), connection, connection.cursor() as cursor:
        yield cursor


def tell_systemd_ready():
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notify:
            notify.sendto(b"READY=1", address)
