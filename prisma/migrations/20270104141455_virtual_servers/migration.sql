-- CreateTable
CREATE TABLE "compositions" (
    "server_id" UUID NOT NULL,
    "tenant_id" UUID NOT NULL,
    "members" JSONB NOT NULL,

    CONSTRAINT "compositions_pkey" PRIMARY KEY ("server_id")
);

-- CreateIndex
CREATE INDEX "compositions_tenant_id_idx" ON "compositions"("tenant_id");

CALL protect_tenant_table('compositions');
