-- AlterTable
ALTER TABLE "tokens" ADD COLUMN     "maker_id" UUID;
