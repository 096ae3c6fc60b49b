-- AlterTable
ALTER TABLE "servers" ADD COLUMN     "pinned_tools" TEXT[] DEFAULT ARRAY[]::TEXT[],
ADD COLUMN     "tool_search" BOOLEAN NOT NULL DEFAULT false;
