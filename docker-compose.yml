# Set SPANSENSE_ADMIN_KEY and POSTGRES_PASSWORD (letters and digits) in .env, then: docker compose up
x-spansense: &spansense
  build: .
  restart: unless-stopped
  environment: &settings
    SPANSENSE_DATABASE_URL: postgresql://spansense:${POSTGRES_PASSWORD:?set it in .env}@postgres/spansense
    SPANSENSE_BROKER_URL: redis://redis
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_started

services:
  api:
    <<: *spansense
    command: serve --host 0.0.0.0 --no-worker
    environment:
      <<: *settings
      SPANSENSE_ADMIN_KEY: ${SPANSENSE_ADMIN_KEY:?set it in .env}
    ports:
      - 127.0.0.1:8000:8000

  worker:
    <<: *spansense
    command: worker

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
