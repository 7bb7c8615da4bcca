# Casekeep on one machine, for a TLS proxy to stand in front of. See docs/deploying.md.
#
#   scripts/make-env https://casekeep.example.com
#   docker compose up --build --detach
name: casekeep

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local

x-environment: &environment
  CASEKEEP_PRODUCTION: "true"
  CASEKEEP_SECRET_KEY: ${CASEKEEP_SECRET_KEY:?run scripts/make-env}
  CASEKEEP_PUBLIC_URL: ${CASEKEEP_PUBLIC_URL:?run scripts/make-env}
  CASEKEEP_TRUSTED_PROXIES: ${CASEKEEP_TRUSTED_PROXIES:-1}
  CASEKEEP_HOME: /var/lib/casekeep/home
  CASEKEEP_LEDGER: /var/lib/casekeep/ledger/erasure-ledger.jsonl
  DATABASE_URL: postgresql://casekeep:${POSTGRES_PASSWORD:?run scripts/make-env}@postgres:5432/casekeep
  REDIS_URL: redis://:${REDIS_PASSWORD:?run scripts/make-env}@redis:6379/0

x-casekeep: &casekeep
  <<: *service
  build: .
  init: true
  read_only: true
  cap_drop: [ALL]
  # Uploads wait here, so they never reach a disk.
  tmpfs: [/tmp]
  # Any other setting goes in this file too.
  env_file:
    - path: .env
      required: false
  environment: *environment
  volumes:
    - &home home:/var/lib/casekeep/home
    - &ledger ledger:/var/lib/casekeep/ledger

x-background: &background
  <<: *casekeep
  environment:
    <<: *environment
    CASEKEEP_ALIVE_FILE: /tmp/alive
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}
  # The worker has finished a job, or beat has asked for one, in the last two minutes.
  healthcheck:
    test: [CMD-SHELL, 'find "$$CASEKEEP_ALIVE_FILE" -mmin -2 | grep -q .']
    interval: 15s
    start_period: 1m

services:
  postgres:
    <<: *service
    image: postgres:17
    command:
      - postgres
      - --max_connections=200
      - --jit=off
      # A log cannot be erased, and failed statements and their errors quote the data.
      - --log_min_messages=log
      - --log_min_error_statement=panic
      - --log_error_verbosity=terse
      - --log_parameter_max_length=0
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run scripts/make-env}
      POSTGRES_INITDB_ARGS: --data-checksums --encoding=UTF8 --locale=C.UTF-8
    volumes:
      - database:/var/lib/postgresql/data
      - ./deploy/postgres.sql:/docker-entrypoint-initdb.d/casekeep.sql:ro
    shm_size: 256mb
    stop_grace_period: 1m
    # Over TCP, which the server that sets up a new database does not listen on.
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --port=5432, --username=casekeep]
      interval: 5s
      start_period: 2m

  # It only wakes workers, so it keeps nothing.
  redis:
    <<: *service
    image: redis:7
    command: [redis-server, --port, "6379", --save, "", --requirepass, "${REDIS_PASSWORD:?run scripts/make-env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run scripts/make-env}
    healthcheck:
      test: [CMD-SHELL, redis-cli -p 6379 ping | grep -q PONG]
      interval: 5s

  # Also for other commands: docker compose run --rm migrate casekeep COMMAND
  migrate:
    <<: *casekeep
    command: [casekeep, migrate]
    restart: "no"
    volumes: [*home, *ledger, "backups:/backups"]
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *casekeep
    command: [gunicorn, "--config=python:casekeep.gunicorn_config", "--bind=0.0.0.0:8000", --graceful-timeout=25]
    # On loopback, since whoever reaches it is believed about the client's address and about TLS.
    ports: ["127.0.0.1:${WEB_PORTS:-8000}:8000"]
    stop_grace_period: 30s
    depends_on:
      migrate: {condition: service_completed_successfully}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz', timeout=5)"]
      interval: 10s
      start_period: 1m

  worker:
    <<: *background
    # For CASEKEEP_BACKUP_FOLDER=/backups.
    volumes: [*home, *ledger, "backups:/backups"]
    command:
      - celery
      - --quiet
      - --skip-checks
      - --app=casekeep.celery
      - worker
      - --pool=threads
      - --concurrency=12
      - --without-mingle
      - --without-gossip
      - --without-heartbeat
    # Time for a call to a destination to end, so that stopping leaves no effect unknown.
    stop_grace_period: 2m

  beat:
    <<: *background
    command: [celery, --quiet, --skip-checks, --app=casekeep.celery, beat, "--scheduler=celery.beat:Scheduler"]

volumes:
  database:
  # The secrets that came with a restored backup.
  home:
  # It must outlive the database: a restore repeats the erasures that are written here.
  ledger:
  backups:
