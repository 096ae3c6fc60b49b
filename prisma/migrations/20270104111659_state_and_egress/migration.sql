-- AlterTable
ALTER TABLE "secrets" ADD COLUMN     "seal" JSONB;

-- AlterTable
ALTER TABLE "tenants" ADD COLUMN     "egress_openings" JSONB NOT NULL DEFAULT '[]';

-- CreateTable
CREATE TABLE "client_certificates" (
    "id" UUID NOT NULL,
    "tenant_id" UUID NOT NULL,
    "server_id" UUID NOT NULL,
    "hosts" TEXT[],
    "chain" TEXT NOT NULL,
    "ciphertext" BYTEA NOT NULL,

    CONSTRAINT "client_certificates_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "states" (
    "tenant_id" UUID NOT NULL,
    "server_id" UUID NOT NULL,
    "key" TEXT NOT NULL,
    "json" TEXT NOT NULL,
    "version" UUID NOT NULL,

    CONSTRAINT "states_pkey" PRIMARY KEY ("server_id","key")
);

-- CreateIndex
CREATE UNIQUE INDEX "client_certificates_tenant_id_server_id_key" ON "client_certificates"("tenant_id", "server_id");

-- AddForeignKey
ALTER TABLE "client_certificates" ADD CONSTRAINT "client_certificates_tenant_id_server_id_fkey" FOREIGN KEY ("tenant_id", "server_id") REFERENCES "servers"("tenant_id", "id") ON DELETE CASCADE ON UPDATE CASCADE;

-- AddForeignKey
ALTER TABLE "states" ADD CONSTRAINT "states_tenant_id_server_id_fkey" FOREIGN KEY ("tenant_id", "server_id") REFERENCES "servers"("tenant_id", "id") ON DELETE CASCADE ON UPDATE CASCADE;

CALL protect_tenant_table('states');
CALL protect_tenant_table('client_certificates');
