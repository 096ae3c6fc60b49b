# From the repository's root: docker build -f infra/Dockerfile -t fusegate .
FROM node:26-trixie-slim AS build
WORKDIR /app
COPY . .
# Without its optional packages, since Prisma's client would keep the whole of Prisma's CLI.
RUN node infra/scripts/setup.mjs \
  && npm prune --omit=dev --omit=optional --ignore-scripts \
  && rm -r node_modules/@fusegate

FROM node:26-trixie-slim
RUN apt-get update \
  && apt-get install -y --no-install-recommends bubblewrap tini \
  && rm -rf /var/lib/apt/lists/* \
  && install -d -m 0700 -o node -g node /data \
  && ln -s /app/infra/scripts/fusegate.mjs /usr/local/bin/fusegate
WORKDIR /app
# The code stays root's, so the server cannot rewrite it.
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY --from=build /app/infra/scripts/fusegate.mjs /app/infra/scripts/node-runtime.mjs infra/scripts/
COPY --from=build /app/LICENSE ./
# The user "node", by number so that Kubernetes can tell that it is not root.
USER 1000:1000
ENV NODE_ENV=production FUSEGATE_HOST=0.0.0.0 FUSEGATE_PORT=8787 FUSEGATE_DATA_DIR=/data
VOLUME /data
EXPOSE 8787
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
  CMD ["node", "-e", "fetch(`http://127.0.0.1:${process.env.FUSEGATE_PORT}/readyz`).then((r) => process.exit(r.ok ? 0 : 1))"]
# A killed jail leaves a process for PID 1 to collect, which Node would not do.
ENTRYPOINT ["tini", "--", "fusegate"]
CMD ["start"]
