services:
  main:
    # The two share a loopback, and nothing else.
    network_mode: service:gym
    depends_on:
      gym:
        condition: service_healthy
  gym:
    build: ./gym
    healthcheck:
      test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 8765))"]
      interval: 5s
      retries: 120
