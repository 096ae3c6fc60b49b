FROM node:26-slim AS build
WORKDIR /app
COPY . .
RUN node infra/scripts/setup.mjs && npm prune --omit=dev --ignore-scripts

FROM node:26-slim
WORKDIR /app
# The code stays root's, so the server cannot rewrite it.
COPY --from=build /app .
RUN install -d -m 0700 -o node -g node /data
USER node
ENV NODE_ENV=production FUSEGATE_HOST=0.0.0.0 FUSEGATE_PORT=8787 FUSEGATE_DATA_DIR=/data
VOLUME /data
EXPOSE 8787
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
  CMD ["node", "-e", "fetch(`http://127.0.0.1:${process.env.FUSEGATE_PORT}/readyz`).then((r) => process.exit(r.ok ? 0 : 1))"]
CMD ["node", "infra/scripts/fusegate.mjs", "start"]
