"""The server with its defaults, for tools that start an ASGI application by name."""

from pagergym.adapters.gate import Gate
from pagergym.adapters.server.app import create_app
from pagergym.adapters.server.service import Service
from pagergym.adapters.wire import token_from_environment

app = Gate(create_app(Service()), token_from_environment())
