-- CreateEnum
CREATE TYPE "server_kind" AS ENUM ('hosted', 'remote', 'virtual');

-- AlterTable
ALTER TABLE "servers" ADD COLUMN     "kind" "server_kind" NOT NULL DEFAULT 'hosted';
