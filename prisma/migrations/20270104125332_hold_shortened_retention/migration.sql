-- AlterTable
ALTER TABLE "audit_heads" ADD COLUMN     "held_until" TIMESTAMPTZ(3);
