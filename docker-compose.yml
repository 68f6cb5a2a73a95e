# Set SPANSENSE_ADMIN_KEY and POSTGRES_PASSWORD (letters and digits) in .env, then:
#   docker compose up                  # or, with an NVIDIA GPU: docker compose --profile gpu up
x-spansense: &spansense
  build: {context: ., target: api}
  restart: unless-stopped
  environment: &settings
    SPANSENSE_DATABASE_URL: postgresql://spansense:${POSTGRES_PASSWORD:?set it in .env}@postgres/spansense
    SPANSENSE_BROKER_URL: redis://redis
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_started}

services:
  migrate:
    <<: *spansense
    command: migrate
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  api:
    <<: *spansense
    command: serve --host 0.0.0.0 --no-worker
    environment:
      <<: *settings
      SPANSENSE_ADMIN_KEY: ${SPANSENSE_ADMIN_KEY:?set it in .env}
      SPANSENSE_WEBHOOK_HOSTS: ${SPANSENSE_WEBHOOK_HOSTS:-}
      SPANSENSE_SMTP_HOST: ${SPANSENSE_SMTP_HOST:-}
      SPANSENSE_SMTP_PORT: ${SPANSENSE_SMTP_PORT:-}
      SPANSENSE_SMTP_SECURITY: ${SPANSENSE_SMTP_SECURITY:-}
      SPANSENSE_SMTP_USER: ${SPANSENSE_SMTP_USER:-}
      SPANSENSE_SMTP_PASSWORD: ${SPANSENSE_SMTP_PASSWORD:-}
      SPANSENSE_MAIL_FROM: ${SPANSENSE_MAIL_FROM:-}
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/ready')"]

  scheduler:
    <<: *spansense
    command: scheduler
    init: true

  worker:
    <<: *spansense
    build: {context: ., target: worker}
    command: worker

  worker-gpu:
    <<: *spansense
    build: {context: ., target: worker-gpu}
    command: worker
    profiles: [gpu]
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: spansense
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username spansense
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped

volumes:
  database:
