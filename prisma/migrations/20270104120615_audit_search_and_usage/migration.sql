-- AlterTable
ALTER TABLE "audit_heads" ADD COLUMN     "deleted_at" TIMESTAMPTZ(3),
ADD COLUMN     "deleted_name" TEXT,
ADD COLUMN     "pruned_hash" TEXT,
ADD COLUMN     "pruned_seq" BIGINT NOT NULL DEFAULT 0,
ADD COLUMN     "retention_days" INTEGER NOT NULL DEFAULT 400,
ADD COLUMN     "spanned_seq" BIGINT NOT NULL DEFAULT 0;

-- AlterTable
ALTER TABLE "audit_blocks" ADD COLUMN     "marks" TEXT NOT NULL DEFAULT '';

-- CreateTable
CREATE TABLE "audit_spans" (
    "tenant_id" UUID NOT NULL,
    "first_seq" BIGINT NOT NULL,
    "last_seq" BIGINT NOT NULL,
    "oldest" TIMESTAMPTZ(3) NOT NULL,
    "newest" TIMESTAMPTZ(3) NOT NULL,
    "marks" TEXT NOT NULL,

    CONSTRAINT "audit_spans_pkey" PRIMARY KEY ("tenant_id","last_seq")
);

-- CreateTable
CREATE TABLE "audit_checkpoints" (
    "tenant_id" UUID NOT NULL,
    "size" BIGINT NOT NULL,
    "line" TEXT NOT NULL,

    CONSTRAINT "audit_checkpoints_pkey" PRIMARY KEY ("tenant_id","size")
);

-- CreateTable
CREATE TABLE "audit_keys" (
    "generation" SERIAL NOT NULL,
    "salt" TEXT NOT NULL,
    "created_at" TIMESTAMPTZ(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,

    CONSTRAINT "audit_keys_pkey" PRIMARY KEY ("generation")
);

-- CreateTable
CREATE TABLE "usage" (
    "tenant_id" UUID NOT NULL,
    "grain" TEXT NOT NULL,
    "dimension" TEXT NOT NULL,
    "bucket" TIMESTAMPTZ(3) NOT NULL,
    "server_id" UUID NOT NULL,
    "key" TEXT NOT NULL,
    "label" TEXT NOT NULL,
    "counts" DOUBLE PRECISION[],

    CONSTRAINT "usage_pkey" PRIMARY KEY ("tenant_id","grain","dimension","bucket","server_id","key")
);

CALL protect_tenant_table('audit_spans', 'SELECT, INSERT');
CALL protect_tenant_table('audit_checkpoints', 'SELECT, INSERT');
CALL protect_tenant_table('usage');

INSERT INTO audit_keys (salt) VALUES (gen_random_uuid());

-- Marks are hashes, which do not compress. A block's stay in its row, where a search reads them.
ALTER TABLE audit_spans ALTER marks SET STORAGE EXTERNAL;
ALTER TABLE audit_blocks ALTER marks SET STORAGE EXTERNAL;
ALTER TABLE audit_blocks SET (toast_tuple_target = 4000);
-- Leaves room to update a row in its page.
ALTER TABLE usage SET (fillfactor = 70);

-- What the operator does inside a tenant commits to the installation's log as well, which the tenant role cannot reach.
CREATE FUNCTION append_installation_outbox(lines text) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = '' AS $$
  INSERT INTO public.audit_outbox (tenant_id, events) VALUES ('00000000-0000-0000-0000-000000000000', lines)
$$;
REVOKE ALL ON FUNCTION append_installation_outbox FROM PUBLIC;
DO $$
BEGIN
  EXECUTE format('GRANT EXECUTE ON FUNCTION append_installation_outbox TO %I', tenant_role());
END $$;
