# Adds the HTTP API, with the same keys and certificate:  docker compose -f compose.yaml -f compose.http.yaml up
services:
  facewire:
    environment:
      FACEWIRE_HTTP: 0.0.0.0:8080
    ports: ["${FACEWIRE_PUBLISH_HTTP:-127.0.0.1:8080}:8080"]
