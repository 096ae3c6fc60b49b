# Production mode on one host. Set the four required variables, for example in `.env`, then: docker compose up -d
# The two passwords go into URLs, so keep them to letters and digits.
name: fusegate

services:
  fusegate:
    build:
      context: .
      dockerfile: infra/Dockerfile
    environment:
      FUSEGATE_MASTER_KEY: ${FUSEGATE_MASTER_KEY:?make one with openssl rand -base64 32}
      FUSEGATE_ADMIN_TOKEN: ${FUSEGATE_ADMIN_TOKEN:?make one with openssl rand -hex 32}
      FUSEGATE_PUBLIC_URL: ${FUSEGATE_PUBLIC_URL:-http://127.0.0.1:8787}
      FUSEGATE_EGRESS_ALLOW_PRIVATE:
      DATABASE_URL: postgres://fusegate:${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}@postgres:5432/fusegate
      REDIS_URL: redis://:${REDIS_PASSWORD:?make one with openssl rand -hex 32}@redis:6379
    ports:
      - 127.0.0.1:8787:8787
    volumes:
      - fusegate:/data
    networks: [default, stores]
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_healthy }
    init: true
    cap_drop: [ALL]
    security_opt: ['no-new-privileges:true']
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: fusegate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}
    volumes:
      - postgres:/var/lib/postgresql/data
    networks: [stores]
    healthcheck:
      # Over TCP, which the image's temporary first-start server does not answer.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, fusegate]
      interval: 5s
      start_period: 60s
    restart: unless-stopped

  redis:
    image: redis:7
    # Audit events wait here until they are sealed, so Redis must have each on disk before it answers, and never evict one.
    command:
      - redis-server
      - --appendonly
      - 'yes'
      - --appendfsync
      - always
      - --maxmemory-policy
      - noeviction
      - --requirepass
      - ${REDIS_PASSWORD:?make one with openssl rand -hex 32}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?make one with openssl rand -hex 32}
    volumes:
      - redis:/data
    networks: [stores]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      start_period: 60s
    restart: unless-stopped

networks:
  stores:
    internal: true

volumes:
  fusegate:
  postgres:
  redis:
