-- CreateTable
CREATE TABLE "account_providers" (
    "id" UUID NOT NULL,
    "tenant_id" UUID NOT NULL,
    "server_id" UUID NOT NULL,
    "name" TEXT NOT NULL,
    "terms" JSONB NOT NULL,
    "client_secret" BYTEA,
    "created_at" TIMESTAMPTZ(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,

    CONSTRAINT "account_providers_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "accounts" (
    "id" UUID NOT NULL,
    "tenant_id" UUID NOT NULL,
    "server_id" UUID NOT NULL,
    "provider_id" UUID NOT NULL,
    "person_id" UUID NOT NULL,
    "tokens" BYTEA NOT NULL,
    "version" INTEGER NOT NULL DEFAULT 0,
    "scopes" TEXT[],
    "refreshed_at" TIMESTAMPTZ(3),
    "created_at" TIMESTAMPTZ(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,

    CONSTRAINT "accounts_pkey" PRIMARY KEY ("id")
);

-- CreateIndex
CREATE UNIQUE INDEX "account_providers_server_id_key" ON "account_providers"("server_id");

-- CreateIndex
CREATE UNIQUE INDEX "account_providers_tenant_id_id_key" ON "account_providers"("tenant_id", "id");

-- CreateIndex
CREATE UNIQUE INDEX "account_providers_tenant_id_server_id_key" ON "account_providers"("tenant_id", "server_id");

-- CreateIndex
CREATE INDEX "accounts_person_id_idx" ON "accounts"("person_id");

-- CreateIndex
CREATE INDEX "accounts_provider_id_idx" ON "accounts"("provider_id");

-- CreateIndex
CREATE UNIQUE INDEX "accounts_server_id_person_id_key" ON "accounts"("server_id", "person_id");

-- AddForeignKey
ALTER TABLE "account_providers" ADD CONSTRAINT "account_providers_tenant_id_server_id_fkey" FOREIGN KEY ("tenant_id", "server_id") REFERENCES "servers"("tenant_id", "id") ON DELETE CASCADE ON UPDATE CASCADE;

-- AddForeignKey
ALTER TABLE "accounts" ADD CONSTRAINT "accounts_tenant_id_provider_id_fkey" FOREIGN KEY ("tenant_id", "provider_id") REFERENCES "account_providers"("tenant_id", "id") ON DELETE CASCADE ON UPDATE CASCADE;

-- AddForeignKey
ALTER TABLE "accounts" ADD CONSTRAINT "accounts_tenant_id_person_id_fkey" FOREIGN KEY ("tenant_id", "person_id") REFERENCES "members"("tenant_id", "person_id") ON DELETE CASCADE ON UPDATE CASCADE;

CALL protect_tenant_table('account_providers');
CALL protect_tenant_table('accounts');
