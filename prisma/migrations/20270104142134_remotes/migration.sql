-- CreateTable
CREATE TABLE "remotes" (
    "server_id" UUID NOT NULL,
    "tenant_id" UUID NOT NULL,
    "version" UUID NOT NULL,
    "url" TEXT NOT NULL,
    "header_names" TEXT[],
    "ciphertext" BYTEA NOT NULL,
    "seen_deployment_id" UUID,
    "protocol_version" TEXT,
    "checked_at" TIMESTAMPTZ(3),
    "error" TEXT,
    "failures" INTEGER NOT NULL DEFAULT 0,
    "due_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "remotes_pkey" PRIMARY KEY ("server_id")
);

-- CreateIndex
CREATE INDEX "remotes_due_at_idx" ON "remotes"("due_at");

CALL protect_tenant_table('remotes');
