# Copy example.env to .env and fill it in. Then: docker compose up --build --detach
name: beltlab

x-required: ${COMPOSE_PROFILES:?Choose cpu or gpu in .env, or nothing would train}

x-service: &service
  restart: unless-stopped
  logging:
    driver: local

x-cpu: &cpu
  <<: *service
  image: beltlab:cpu
  pull_policy: never
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Caches only. All that matters is in PostgreSQL and S3.
  volumes: ["home:/data"]
  depends_on:
    migrate:
      condition: service_completed_successfully
  environment:
    BELTLAB_PRODUCTION: "true"
    BELTLAB_URL: https://${BELTLAB_DOMAIN:?Set it in .env}
    BELTLAB_SECRET_KEY: ${BELTLAB_SECRET_KEY:?Set it in .env}
    BELTLAB_DATABASE_URL: ${BELTLAB_DATABASE_URL:-postgres://beltlab:${POSTGRES_PASSWORD}@postgres/beltlab}
    BELTLAB_BROKER_URL: ${BELTLAB_BROKER_URL:-redis://:${VALKEY_PASSWORD}@valkey:6379/0}
    BELTLAB_S3_URL: ${BELTLAB_S3_URL:-http://s3:8333/beltlab}
    BELTLAB_S3_ACCESS_KEY: ${BELTLAB_S3_ACCESS_KEY:-beltlab}
    BELTLAB_S3_SECRET_KEY: ${BELTLAB_S3_SECRET_KEY:?Set it in .env}
    AWS_EC2_METADATA_DISABLED: "true"
    # These are passed on if they are set.
    BELTLAB_S3_REGION:
    BELTLAB_CACHE_URL:
    BELTLAB_LEASE_S:
    BELTLAB_LOG_FORMAT:
    BELTLAB_LOG_LEVEL:
    BELTLAB_METRICS_TOKEN:
    BELTLAB_PRETRAINED:
    BELTLAB_MAIL_URL:
    BELTLAB_MAIL_FROM:
    BELTLAB_OIDC_ISSUER:
    BELTLAB_OIDC_CLIENT_ID:
    BELTLAB_OIDC_CLIENT_SECRET:
    BELTLAB_OIDC_NAME:
    BELTLAB_WEBHOOKS_PRIVATE:

x-gpu: &gpu
  <<: *cpu
  image: beltlab:gpu
  profiles: [gpu]
  deploy:
    resources:
      reservations:
        devices:
          - {driver: nvidia, count: 1, capabilities: [gpu]}

services:
  caddy:
    <<: *service
    image: caddy:2.11
    ports: ["80:80", "443:443"]
    environment:
      BELTLAB_DOMAIN:
      BELTLAB_TLS: ${BELTLAB_TLS:?Set it in .env}
    volumes: ["./Caddyfile:/etc/caddy/Caddyfile:ro", "caddy:/data"]

  migrate:
    <<: *cpu
    build: {context: .., dockerfile: infra/Dockerfile, target: cpu}
    command: [migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}
      s3: {condition: service_healthy}
      valkey: {condition: service_started}

  web:
    <<: *cpu
    command: [web, --host, 0.0.0.0, --workers, "${WEB_PROCESSES:-2}"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
      start_period: 1m

  scheduler:
    <<: *cpu
    command: [scheduler]

  worker:
    <<: *cpu
    command: [worker, cpu]

  # Frames of over 20 megapixels, so that no small one waits behind them.
  worker-large:
    <<: *cpu
    profiles: [cpu]
    command: [worker, large]

  train:
    <<: *cpu
    profiles: [cpu]
    command: [worker, train]

  # Three processes on the GPU, so that no frame waits behind a large one or a training run.
  worker-gpu:
    <<: *gpu
    build: {context: .., dockerfile: infra/Dockerfile, target: gpu}
    command: [worker, gpu]

  worker-large-gpu:
    <<: *gpu
    command: [worker, large]

  train-gpu:
    <<: *gpu
    command: [worker, train]

  postgres:
    <<: *service
    image: postgres:15-bookworm
    # Allow three for each worker, and 16 for each web process.
    command: [postgres, -c, "max_connections=${POSTGRES_CONNECTIONS:-800}"]
    shm_size: 256mb
    ports: ["${SERVICES_ADDRESS:-127.0.0.1}:15432:5432"]
    environment:
      POSTGRES_USER: beltlab
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, beltlab]
      interval: 5s
      start_period: 2m

  # Nothing in it needs to last. When it is full, it drops what the cache holds.
  valkey:
    <<: *service
    image: valkey/valkey:9
    ports: ["${SERVICES_ADDRESS:-127.0.0.1}:16379:6379"]
    command:
      - valkey-server
      - --save
      - ""
      - --maxmemory
      - 512mb
      - --maxmemory-policy
      - volatile-lru
      - --requirepass
      - ${VALKEY_PASSWORD:?Set it in .env}

  # Its master, filer and volumes ask for no keys, so they stay on the container's loopback.
  s3:
    <<: *service
    image: chrislusf/seaweedfs:4.18
    ports: ["${SERVICES_ADDRESS:-127.0.0.1}:18333:8333"]
    entrypoint: [weed]
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=0
      - -volume.index=leveldb
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
    environment:
      AWS_ACCESS_KEY_ID: ${BELTLAB_S3_ACCESS_KEY:-beltlab}
      AWS_SECRET_ACCESS_KEY: ${BELTLAB_S3_SECRET_KEY:?Set it in .env}
    volumes: ["s3:/data"]
    depends_on:
      s3-disk: {condition: service_completed_successfully}
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 5s
      start_period: 2m

  # SeaweedFS acknowledges a file before it is on the disk, so a power cut could lose frames. With
  # this attribute, which new files inherit, the file system itself makes each write wait.
  s3-disk:
    image: postgres:15-bookworm # Only for its chattr.
    network_mode: none
    entrypoint: [sh, -c]
    command: ["chattr +S /data || echo 'This file system may lose frames in a power cut. Use ext4.'"]
    volumes: ["s3:/data"]

volumes:
  caddy:
  home:
  postgres:
  s3:
