-- AlterTable
ALTER TABLE "deployments" ADD COLUMN     "source_map" BYTEA;

-- CreateTable
CREATE TABLE "policies" (
    "subject_id" UUID NOT NULL,
    "tenant_id" UUID NOT NULL,
    "json" TEXT NOT NULL,

    CONSTRAINT "policies_pkey" PRIMARY KEY ("subject_id")
);

-- CreateTable
CREATE TABLE "kill_switches" (
    "id" UUID NOT NULL,
    "tenant_id" UUID NOT NULL,
    "server_id" UUID,
    "tool" TEXT,
    "principal_id" TEXT,
    "reason" TEXT,
    "created_at" TIMESTAMPTZ(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,

    CONSTRAINT "kill_switches_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "quota_uses" (
    "key" TEXT NOT NULL,
    "start_ms" DOUBLE PRECISION NOT NULL,
    "end_ms" DOUBLE PRECISION NOT NULL,
    "count" INTEGER NOT NULL,

    CONSTRAINT "quota_uses_pkey" PRIMARY KEY ("key")
);

-- CreateIndex
CREATE INDEX "kill_switches_tenant_id_server_id_idx" ON "kill_switches"("tenant_id", "server_id");

CALL protect_tenant_table('policies');
CALL protect_tenant_table('kill_switches');
