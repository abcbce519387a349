# Put MEDIA_DIR and POSTGRES_PASSWORD in docker/.env, then:
#   docker compose -f docker/compose.yaml up --build --detach --scale worker=2
name: mediaindex

x-mediaindex: &mediaindex
  build:
    context: ..
    dockerfile: docker/Dockerfile
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    DATABASE_URL: postgresql://mediaindex@database/mediaindex
    # Apart from the URL, so that it may hold any character.
    PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    MEDIAINDEX_DEVICE: ${MEDIAINDEX_DEVICE:-auto}
    MEDIAINDEX_SPEECH_MODEL: ${MEDIAINDEX_SPEECH_MODEL:-}
    MEDIAINDEX_PUBLIC_URL: ${MEDIAINDEX_PUBLIC_URL:-}
    # The port is published on loopback alone, so only a proxy on this machine can reach it.
    MEDIAINDEX_TRUSTED_PROXY: "*"
  # It may also hold the AWS_ and MEDIAINDEX_OIDC_ variables.
  env_file: [{path: .env, required: false}]
  volumes:
    - home:/var/lib/mediaindex
    - type: bind
      source: ${MEDIA_DIR:?name the folder that holds the media}
      target: /media
      read_only: true
      bind:
        # With rslave, a share that is mounted below it later is seen. Docker Desktop refuses that.
        propagation: ${MEDIA_PROPAGATION:-rprivate}
  depends_on:
    database:
      condition: service_healthy

services:
  web:
    <<: *mediaindex
    command: [serve, --host, 0.0.0.0, --no-worker]
    ports: ["127.0.0.1:${PORT:-8000}:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 30s
      start_period: 2m

  worker:
    <<: *mediaindex
    command: [worker]

  database:
    image: pgvector/pgvector:pg18
    restart: unless-stopped
    shm_size: 1g
    command: [-c, shared_buffers=512MB, -c, work_mem=32MB, -c, random_page_cost=1.1, -c, jit=off]
    environment:
      POSTGRES_USER: mediaindex
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes:
      - database:/var/lib/postgresql
    healthcheck:
      # Over TCP: while it sets itself up, the server already answers on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, mediaindex]
      interval: 5s
      start_period: 1m

volumes:
  home:
  database:
