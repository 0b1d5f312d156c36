# Needs a file .env beside it; docs/production.md says what goes in.
name: ironbrain

services:
  ironbrain:
    build: ..
    env_file: .env
    environment:
      IRONBRAIN_PUBLIC_URL: https://${DOMAIN:?}
      IRONBRAIN_SECRET_KEY: ${IRONBRAIN_SECRET_KEY:?}
      IRONBRAIN_SEALING_KEYS: ${IRONBRAIN_SEALING_KEYS:?}
      DATABASE_URL: postgres://ironbrain:${POSTGRES_PASSWORD:?}@postgres/ironbrain
      REDIS_URL: redis://redis:6379/0
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_started}
    stop_grace_period: 70s # An action that is cut off may end as unknown.
    restart: unless-stopped

  caddy:
    image: caddy:2
    command: caddy reverse-proxy --from ${DOMAIN:?} --to ironbrain:8000
    ports: ["80:80", "443:443"]
    volumes: ["certificates:/data"]
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: ironbrain
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username ironbrain
      interval: 3s
      retries: 20
    volumes: ["database:/var/lib/postgresql/data"]
    restart: unless-stopped

  redis:
    image: redis:7
    command: redis-server --save "" # It holds nothing that a sweep cannot queue again.
    restart: unless-stopped

volumes:
  certificates:
  database:
