-- AlterTable
ALTER TABLE "audit_keys" ADD COLUMN     "is_leaked" BOOLEAN NOT NULL DEFAULT false,
ADD COLUMN     "master_key_id" TEXT,
ADD COLUMN     "public_key" BYTEA;

-- CreateTable
CREATE TABLE "former_master_keys" (
    "id" TEXT NOT NULL,
    "arguments_key" BYTEA NOT NULL,
    "replaced_at" TIMESTAMPTZ(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    "reencrypted_at" TIMESTAMPTZ(3),
    "retired_at" TIMESTAMPTZ(3),

    CONSTRAINT "former_master_keys_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "key_holders" (
    "id" UUID NOT NULL,
    "host" TEXT NOT NULL,
    "writes" TEXT NOT NULL,
    "accepts" TEXT[],
    "seen_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "key_holders_pkey" PRIMARY KEY ("id")
);

-- A release that knows fewer migrations than this refuses to start. From here on a ciphertext names its master key.
CREATE FUNCTION oldest_schema_level() RETURNS integer LANGUAGE sql RETURN 18;
