# A Prefect server, a Dask cluster and the nightly schedule on one machine. See docs/cluster.md.
#   FOOTAGE=/data/north RESULTS=/data/north-results TIMEZONE=Europe/Berlin docker compose -f deploy/compose.yaml up
# Neither Prefect nor Dask asks for a password, so the only published port is on the host's loopback.
name: mmtrack

x-service: &service
  image: mmtrack
  pull_policy: never
  init: true
  restart: unless-stopped
  environment:
    PREFECT_API_URL: http://prefect:4200/api

x-folders: &folders
  - ${FOOTAGE:?the folder of one camera's videos}:/footage:ro
  - ${RESULTS:?an empty folder that user 1000 can write}:/results

services:
  prefect:
    <<: *service
    build: { context: .., dockerfile: deploy/Dockerfile }
    command: [prefect, server, start, --host, prefect, --port, "4200"]
    environment:
      PREFECT_SERVER_UI_API_URL: http://127.0.0.1:4200/api
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /tmp/prefect-ui
    ports: ["127.0.0.1:4200:4200"]
    volumes: ["prefect:/home/mmtrack/.prefect"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://prefect:4200/api/health')"]
      interval: 10s
      start_period: 2m

  scheduler:
    <<: *service
    command: [dask, scheduler, --host, scheduler, --port, "8786", --no-dashboard, --dashboard-address, "127.0.0.1:0"]

  worker:
    <<: *service
    command: [dask, worker, "tcp://scheduler:8786", --nthreads, "1", --memory-limit, "0", --no-dashboard,
              --dashboard-address, "127.0.0.1:0"]
    depends_on: [scheduler]
    volumes: *folders
    deploy:
      replicas: ${WORKERS:-2}

  schedule:
    <<: *service
    command: [mmtrack, schedule, /footage, --out, /results, --cron, "${CRON:-0 2 * * *}",
              --timezone, "${TIMEZONE:?the camera's time zone}", --scheduler, "tcp://scheduler:8786"]
    depends_on:
      prefect: { condition: service_healthy }
      worker: { condition: service_started }
    volumes: *folders

volumes:
  prefect:
