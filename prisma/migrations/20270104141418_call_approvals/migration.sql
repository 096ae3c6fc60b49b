-- CreateEnum
CREATE TYPE "call_approval_status" AS ENUM ('waiting', 'approved', 'denied', 'used', 'expired');

-- CreateTable
CREATE TABLE "call_approvals" (
    "id" UUID NOT NULL,
    "tenant_id" UUID NOT NULL,
    "server_id" UUID NOT NULL,
    "tool" TEXT NOT NULL,
    "route" JSONB NOT NULL,
    "deployment_id" UUID NOT NULL,
    "principal_id" TEXT NOT NULL,
    "caller" JSONB NOT NULL,
    "fingerprint" TEXT NOT NULL,
    "ciphertext" BYTEA,
    "is_redacted" BOOLEAN NOT NULL,
    "approver_role" "member_role" NOT NULL,
    "allow_self" BOOLEAN NOT NULL,
    "expires_after_ms" INTEGER NOT NULL,
    "status" "call_approval_status" NOT NULL DEFAULT 'waiting',
    "expires_at" TIMESTAMPTZ(3) NOT NULL,
    "decider_id" UUID,
    "decider_name" TEXT,
    "decided_at" TIMESTAMPTZ(3),
    "reason" TEXT,
    "claimed_by" UUID,
    "claimed_until" TIMESTAMPTZ(3),
    "used_at" TIMESTAMPTZ(3),
    "rounds" INTEGER NOT NULL DEFAULT 0,
    "next_round" TEXT,
    "notify_at" TIMESTAMPTZ(3),
    "notify_failures" INTEGER NOT NULL DEFAULT 0,
    "created_at" TIMESTAMPTZ(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,

    CONSTRAINT "call_approvals_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "call_approval_webhooks" (
    "tenant_id" UUID NOT NULL,
    "url" TEXT NOT NULL,
    "ciphertext" BYTEA NOT NULL,
    "last_delivered_at" TIMESTAMPTZ(3),
    "last_error" TEXT,

    CONSTRAINT "call_approval_webhooks_pkey" PRIMARY KEY ("tenant_id")
);

-- CreateIndex
CREATE INDEX "call_approvals_tenant_id_fingerprint_idx" ON "call_approvals"("tenant_id", "fingerprint");

-- CreateIndex
CREATE INDEX "call_approvals_tenant_id_status_id_idx" ON "call_approvals"("tenant_id", "status", "id");

-- CreateIndex
CREATE INDEX "call_approvals_status_expires_at_idx" ON "call_approvals"("status", "expires_at");

CALL protect_tenant_table('call_approvals');
CALL protect_tenant_table('call_approval_webhooks');
