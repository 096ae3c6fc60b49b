# Production mode on one host, behind HTTPS. docs/install.md lists the five variables to set, for example in `.env`.
# The two passwords go into URLs, so keep them to letters and digits.
name: fusegate

services:
  caddy:
    image: caddy:2.11
    environment:
      FUSEGATE_DOMAIN: ${FUSEGATE_DOMAIN:?the name that clients will use, such as mcp.example.com}
    ports: ['80:80', '443:443', '443:443/udp']
    volumes:
      - ./infra/Caddyfile:/etc/caddy/Caddyfile:ro
      - caddy:/data
    networks:
      edge: { ipv4_address: &proxy 172.30.87.2 }
    depends_on: [fusegate]
    cap_drop: [ALL]
    cap_add: [NET_BIND_SERVICE]
    security_opt: ['no-new-privileges:true']
    restart: unless-stopped

  fusegate:
    build:
      context: .
      dockerfile: infra/Dockerfile
    environment:
      FUSEGATE_MASTER_KEY: ${FUSEGATE_MASTER_KEY:?make one with openssl rand -base64 32}
      FUSEGATE_PREVIOUS_MASTER_KEY:
      FUSEGATE_ADMIN_TOKEN: ${FUSEGATE_ADMIN_TOKEN:?make one with openssl rand -hex 32}
      FUSEGATE_PUBLIC_URL: https://${FUSEGATE_DOMAIN:?the name that clients will use, such as mcp.example.com}
      FUSEGATE_TRUSTED_PROXIES: *proxy
      FUSEGATE_EGRESS_ALLOW_PRIVATE:
      FUSEGATE_WALL:
      DATABASE_URL: postgres://fusegate:${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}@postgres:5432/fusegate
      REDIS_URL: redis://:${REDIS_PASSWORD:?make one with openssl rand -hex 32}@redis:6379
    volumes:
      - fusegate:/data
    networks: [edge, stores]
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_healthy }
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt:
      - no-new-privileges:true
      # Docker's defaults forbid the jail: its namespaces, its mounts, and a /proc of its own.
      - seccomp=./infra/seccomp.json
      - apparmor=unconfined
      - systempaths=unconfined
    mem_limit: 4g
    pids_limit: 8192
    # So that a worker which was reniced can be given its priority back.
    ulimits: { nice: 20 }
    # The longest drain takes 85 s.
    stop_grace_period: 90s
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
  edge:
    ipam:
      # The proxy's address lies outside the range, so no other container is ever given it.
      config: [{ subnet: 172.30.87.0/28, ip_range: 172.30.87.8/29, gateway: 172.30.87.1 }]
  stores:
    internal: true

volumes:
  caddy:
  fusegate:
  postgres:
  redis:
