# A team's service. docs/deployment.md says how to write .env, which has no defaults for secrets.
name: skillratchet

x-program: &program
  build: {context: ., target: service}
  environment:
    SKILLRATCHET_DATABASE_URL: postgresql://ratchet:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/ratchet
    SKILLRATCHET_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0
    SKILLRATCHET_SECRET_KEY: ${SKILLRATCHET_SECRET_KEY:?set it in .env}
    SKILLRATCHET_PUBLIC_URL: ${SKILLRATCHET_PUBLIC_URL:-http://localhost:8000}
    SKILLRATCHET_ALLOWED_HOSTS: ${SKILLRATCHET_ALLOWED_HOSTS:-web}
    FORWARDED_ALLOW_IPS: ${FORWARDED_ALLOW_IPS:-127.0.0.1}
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}
  init: true
  restart: unless-stopped
  stop_grace_period: 30s # longer than a worker takes to drain
  cap_drop: [ALL]
  security_opt: [no-new-privileges=true]
  logging: {driver: local} # which rotates its files

x-worker: &worker
  <<: *program
  # What bubblewrap needs to make a sandbox as an ordinary user. None of it grants a capability.
  security_opt:
    - no-new-privileges=true
    - seccomp=docker/seccomp.json # Docker's own profile forbids new namespaces
    - apparmor=unconfined # Docker's own profile forbids mounts, even inside them
    - systempaths=unconfined # the kernel mounts no new /proc while parts of the old one are masked
  volumes: [downloads:/downloads]
  healthcheck:
    test: [CMD, skillratchet, health]
    interval: 30s
    timeout: 20s
    start_period: 60s

services:
  postgres:
    image: postgres:17
    command: [postgres, -p, "5432", -c, max_connections=300]
    environment:
      POSTGRES_USER: ratchet
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: [archive:/var/lib/postgresql/data]
    shm_size: 256m
    restart: unless-stopped
    healthcheck:
      # Over TCP, which the image's server opens only once it has made the database.
      test: [CMD, pg_isready, -h, 127.0.0.1, -p, "5432", -U, ratchet]
      interval: 5s
      start_period: 60s

  redis:
    image: redis:7
    command: [redis-server, --port, "6379", --appendonly, "yes", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    volumes: [broker:/data]
    restart: unless-stopped
    healthcheck:
      test: [CMD-SHELL, "redis-cli -p 6379 ping | grep -q PONG"]
      interval: 5s

  migrate:
    <<: *program
    command: [migrate]
    depends_on:
      postgres: {condition: service_healthy}
    restart: "no"

  web:
    <<: *program
    command: [web, --host, 0.0.0.0, --port, "8000"]
    ports: ["${WEB_ADDRESS:-127.0.0.1:8000}:8000"]
    healthcheck:
      test: [CMD, curl, -fsS, "http://127.0.0.1:8000/readyz"]
      interval: 10s
      timeout: 5s
      start_period: 60s

  worker:
    <<: *worker
    command: [worker, --queues, "runs,trials"]

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    build: {context: ., target: gpu}
    command: [worker, --queues, "trials,gpu"]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]

volumes:
  archive:
  broker:
  downloads:
