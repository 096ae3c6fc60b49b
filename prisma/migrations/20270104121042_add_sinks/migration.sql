-- CreateEnum
CREATE TYPE "sink_kind" AS ENUM ('splunk', 'datadog', 'elasticsearch', 'syslog', 'otlp', 'webhook');

-- CreateEnum
CREATE TYPE "sink_format" AS ENUM ('fusegate', 'ocsf');

-- CreateTable
CREATE TABLE "sinks" (
    "id" UUID NOT NULL,
    "tenant_id" UUID NOT NULL,
    "name" TEXT NOT NULL,
    "kind" "sink_kind" NOT NULL,
    "format" "sink_format" NOT NULL,
    "url" TEXT NOT NULL,
    "ciphertext" BYTEA,
    "enabled" BOOLEAN NOT NULL DEFAULT true,
    "revision" INTEGER NOT NULL DEFAULT 0,
    "delivered_seq" BIGINT NOT NULL,
    "last_delivered_at" TIMESTAMPTZ(3),
    "checkpoint_seq" BIGINT NOT NULL,
    "checkpoint_at" TIMESTAMPTZ(3),
    "failures" INTEGER NOT NULL DEFAULT 0,
    "retry_at" TIMESTAMPTZ(3),
    "retry_seq" BIGINT,
    "last_error" TEXT,
    "last_error_at" TIMESTAMPTZ(3),
    "created_at" TIMESTAMPTZ(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,

    CONSTRAINT "sinks_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "sink_rejections" (
    "id" UUID NOT NULL,
    "tenant_id" UUID NOT NULL,
    "sink_id" UUID NOT NULL,
    "first_seq" BIGINT NOT NULL,
    "last_seq" BIGINT NOT NULL,
    "count" BIGINT NOT NULL,
    "event_id" TEXT,
    "reason" TEXT NOT NULL,
    "created_at" TIMESTAMPTZ(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,

    CONSTRAINT "sink_rejections_pkey" PRIMARY KEY ("id")
);

-- CreateIndex
CREATE UNIQUE INDEX "sinks_tenant_id_id_key" ON "sinks"("tenant_id", "id");

-- CreateIndex
CREATE INDEX "sink_rejections_sink_id_id_idx" ON "sink_rejections"("sink_id", "id");

-- AddForeignKey
ALTER TABLE "sink_rejections" ADD CONSTRAINT "sink_rejections_tenant_id_sink_id_fkey" FOREIGN KEY ("tenant_id", "sink_id") REFERENCES "sinks"("tenant_id", "id") ON DELETE CASCADE ON UPDATE CASCADE;

CALL protect_tenant_table('sinks');
CALL protect_tenant_table('sink_rejections');
