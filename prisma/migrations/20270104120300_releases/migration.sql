-- CreateEnum
CREATE TYPE "approval" AS ENUM ('off', 'risky', 'all');

-- CreateEnum
CREATE TYPE "release_via" AS ENUM ('deploy', 'rollback', 'promotion');

-- AlterTable
ALTER TABLE "deployments" ADD COLUMN     "activated_at" TIMESTAMPTZ(3),
ADD COLUMN     "approver" JSONB,
ADD COLUMN     "author" JSONB NOT NULL DEFAULT '{"kind":"operator","name":"operator","personId":null}',
ADD COLUMN     "base_id" UUID,
ADD COLUMN     "commit" TEXT,
ADD COLUMN     "counts" JSONB,
ADD COLUMN     "promoted_from_id" UUID;

-- AlterTable
ALTER TABLE "servers" ADD COLUMN     "approval" "approval" NOT NULL DEFAULT 'off';

-- CreateTable
CREATE TABLE "holds" (
    "id" UUID NOT NULL,
    "tenant_id" UUID NOT NULL,
    "server_id" UUID NOT NULL,
    "deployment_id" UUID NOT NULL,
    "via" "release_via" NOT NULL,
    "requester" JSONB NOT NULL,
    "counts" JSONB NOT NULL,
    "created_at" TIMESTAMPTZ(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,

    CONSTRAINT "holds_pkey" PRIMARY KEY ("id")
);

-- CreateIndex
CREATE UNIQUE INDEX "holds_server_id_key" ON "holds"("server_id");

-- CreateIndex
CREATE UNIQUE INDEX "holds_tenant_id_server_id_key" ON "holds"("tenant_id", "server_id");

-- AddForeignKey
ALTER TABLE "holds" ADD CONSTRAINT "holds_tenant_id_server_id_fkey" FOREIGN KEY ("tenant_id", "server_id") REFERENCES "servers"("tenant_id", "id") ON DELETE CASCADE ON UPDATE CASCADE;

CALL protect_tenant_table('holds');
