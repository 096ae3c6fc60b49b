-- CreateEnum
CREATE TYPE "token_kind" AS ENUM ('api', 'deploy', 'agent');

-- CreateEnum
CREATE TYPE "member_role" AS ENUM ('owner', 'admin', 'developer', 'viewer');

-- CreateTable
CREATE TABLE "installation" (
    "singleton" BOOLEAN NOT NULL DEFAULT true,
    "id" UUID NOT NULL,
    "key_check" TEXT NOT NULL,
    "admin_token_digest" TEXT,

    CONSTRAINT "installation_pkey" PRIMARY KEY ("singleton")
);

-- CreateTable
CREATE TABLE "tenants" (
    "id" UUID NOT NULL,
    "name" TEXT NOT NULL,
    "suspended" BOOLEAN NOT NULL DEFAULT false,
    "rate_limit" JSONB,
    "max_servers" INTEGER,
    "created_at" TIMESTAMPTZ(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,

    CONSTRAINT "tenants_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "servers" (
    "id" UUID NOT NULL,
    "tenant_id" UUID NOT NULL,
    "name" TEXT NOT NULL,
    "enabled" BOOLEAN NOT NULL DEFAULT true,
    "rate_limit" JSONB,
    "egress_hosts" JSONB,
    "timeout_ms" INTEGER NOT NULL DEFAULT 30000,
    "active_deployment_id" UUID,
    "created_at" TIMESTAMPTZ(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,

    CONSTRAINT "servers_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "tokens" (
    "id" UUID NOT NULL,
    "tenant_id" UUID NOT NULL,
    "server_id" UUID,
    "kind" "token_kind" NOT NULL,
    "role" "member_role",
    "name" TEXT NOT NULL,
    "digest" TEXT NOT NULL,
    "tools" JSONB,
    "read_only" BOOLEAN NOT NULL DEFAULT false,
    "in_url" BOOLEAN NOT NULL DEFAULT false,
    "rate_limit" JSONB,
    "expires_at" TIMESTAMPTZ(3),
    "revoked_at" TIMESTAMPTZ(3),
    "created_at" TIMESTAMPTZ(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,

    CONSTRAINT "tokens_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "secrets" (
    "id" UUID NOT NULL,
    "tenant_id" UUID NOT NULL,
    "server_id" UUID NOT NULL,
    "name" TEXT NOT NULL,
    "ciphertext" BYTEA NOT NULL,
    "updated_at" TIMESTAMPTZ(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,

    CONSTRAINT "secrets_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "deployments" (
    "id" UUID NOT NULL,
    "tenant_id" UUID NOT NULL,
    "server_id" UUID NOT NULL,
    "hash" TEXT NOT NULL,
    "bundle" BYTEA NOT NULL,
    "manifest" TEXT NOT NULL,
    "created_at" TIMESTAMPTZ(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,

    CONSTRAINT "deployments_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "audit_heads" (
    "tenant_id" UUID NOT NULL,
    "seq" BIGINT NOT NULL DEFAULT 0,
    "hash" TEXT NOT NULL,

    CONSTRAINT "audit_heads_pkey" PRIMARY KEY ("tenant_id")
);

-- CreateTable
CREATE TABLE "audit_blocks" (
    "tenant_id" UUID NOT NULL,
    "first_seq" BIGINT NOT NULL,
    "last_seq" BIGINT NOT NULL,
    "oldest" TIMESTAMPTZ(3) NOT NULL,
    "newest" TIMESTAMPTZ(3) NOT NULL,
    "batch_ids" UUID[],
    "records" TEXT NOT NULL,

    CONSTRAINT "audit_blocks_pkey" PRIMARY KEY ("tenant_id","last_seq")
);

-- CreateTable
CREATE TABLE "audit_outbox" (
    "tenant_id" UUID NOT NULL,
    "id" BIGSERIAL NOT NULL,
    "events" TEXT NOT NULL,

    CONSTRAINT "audit_outbox_pkey" PRIMARY KEY ("tenant_id","id")
);

-- CreateIndex
CREATE UNIQUE INDEX "servers_tenant_id_id_key" ON "servers"("tenant_id", "id");

-- CreateIndex
CREATE UNIQUE INDEX "tokens_digest_key" ON "tokens"("digest");

-- CreateIndex
CREATE INDEX "tokens_tenant_id_server_id_id_idx" ON "tokens"("tenant_id", "server_id", "id");

-- CreateIndex
CREATE UNIQUE INDEX "secrets_server_id_name_key" ON "secrets"("server_id", "name");

-- CreateIndex
CREATE UNIQUE INDEX "deployments_server_id_hash_key" ON "deployments"("server_id", "hash");

-- CreateIndex
CREATE INDEX "audit_blocks_tenant_id_newest_idx" ON "audit_blocks"("tenant_id", "newest");

-- AddForeignKey
ALTER TABLE "servers" ADD CONSTRAINT "servers_tenant_id_fkey" FOREIGN KEY ("tenant_id") REFERENCES "tenants"("id") ON DELETE RESTRICT ON UPDATE CASCADE;

-- AddForeignKey
ALTER TABLE "tokens" ADD CONSTRAINT "tokens_tenant_id_fkey" FOREIGN KEY ("tenant_id") REFERENCES "tenants"("id") ON DELETE RESTRICT ON UPDATE CASCADE;

-- AddForeignKey
ALTER TABLE "tokens" ADD CONSTRAINT "tokens_tenant_id_server_id_fkey" FOREIGN KEY ("tenant_id", "server_id") REFERENCES "servers"("tenant_id", "id") ON DELETE CASCADE ON UPDATE CASCADE;

-- AddForeignKey
ALTER TABLE "secrets" ADD CONSTRAINT "secrets_tenant_id_server_id_fkey" FOREIGN KEY ("tenant_id", "server_id") REFERENCES "servers"("tenant_id", "id") ON DELETE CASCADE ON UPDATE CASCADE;

-- AddForeignKey
ALTER TABLE "deployments" ADD CONSTRAINT "deployments_tenant_id_server_id_fkey" FOREIGN KEY ("tenant_id", "server_id") REFERENCES "servers"("tenant_id", "id") ON DELETE CASCADE ON UPDATE CASCADE;

-- Row-level security binds neither a superuser nor a table's owner, so tenant work runs as a role that is neither.
-- Roles span the cluster. Each owner has its own, or one installation's owner could enter another's tenants.
DO $$
DECLARE
  owner_name name := current_user;
  role_name name := 'fusegate_tenant_' || current_user;
BEGIN
  -- The migration lock covers one database: another may be making the same role, and the same grant, right now.
  IF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = role_name) THEN
    BEGIN
      EXECUTE format('CREATE ROLE %I NOLOGIN NOSUPERUSER NOBYPASSRLS', role_name);
    EXCEPTION WHEN duplicate_object OR unique_violation THEN NULL;
    END;
  END IF;
  BEGIN
    PERFORM set_config('role', role_name, true);
    PERFORM set_config('role', owner_name, true);
  EXCEPTION WHEN insufficient_privilege THEN
    BEGIN
      EXECUTE format('GRANT %I TO %I', role_name, owner_name);
    EXCEPTION WHEN unique_violation THEN NULL;
    END;
  END;
  EXECUTE format('CREATE FUNCTION tenant_role() RETURNS text LANGUAGE sql IMMUTABLE RETURN %L', role_name);
EXCEPTION WHEN insufficient_privilege THEN
  RAISE insufficient_privilege USING MESSAGE = format(
    'the user %1$I needs CREATEROLE, or an administrator to run: CREATE ROLE %2$I NOLOGIN; GRANT %2$I TO %1$I',
    owner_name, role_name);
END $$;

-- Both settings end with the transaction.
CREATE FUNCTION enter_tenant(tenant uuid) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  PERFORM set_config('role', public.tenant_role(), true), set_config('fusegate.tenant_id', tenant::text, true);
END $$;

-- With no tenant entered, the policy matches no row.
CREATE PROCEDURE protect_tenant_table(
  target regclass,
  privileges text DEFAULT 'SELECT, INSERT, UPDATE, DELETE',
  tenant_column name DEFAULT 'tenant_id'
) LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', target);
  EXECUTE format(
    $sql$CREATE POLICY own_tenant ON %s USING (%I = nullif(current_setting('fusegate.tenant_id', true), '')::uuid)$sql$,
    target, tenant_column);
  EXECUTE format('GRANT %s ON %s TO %I', privileges, target, tenant_role());
END $$;

CALL protect_tenant_table('tenants', tenant_column => 'id');
CALL protect_tenant_table('servers');
CALL protect_tenant_table('tokens');
CALL protect_tenant_table('secrets');
CALL protect_tenant_table('deployments');
CALL protect_tenant_table('audit_heads');
CALL protect_tenant_table('audit_blocks', 'SELECT, INSERT');
CALL protect_tenant_table('audit_outbox');

DO $$
BEGIN
  EXECUTE format('GRANT USAGE ON SCHEMA public TO %I', tenant_role());
  EXECUTE format('GRANT USAGE ON SEQUENCE audit_outbox_id_seq TO %I', tenant_role());
END $$;

CREATE FUNCTION append_outbox(tenant uuid, lines text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  PERFORM public.enter_tenant(tenant);
  INSERT INTO public.audit_outbox (tenant_id, events) VALUES (tenant, lines);
END $$;

-- Audit rows are large and repetitive. lz4 costs less time than the log writes it saves; pglz
-- costs more, so a server built without lz4 does not compress them.
DO $$
BEGIN
  ALTER TABLE audit_outbox ALTER events SET COMPRESSION lz4;
  ALTER TABLE audit_blocks ALTER records SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
  ALTER TABLE audit_outbox ALTER events SET STORAGE EXTERNAL;
  ALTER TABLE audit_blocks ALTER records SET STORAGE EXTERNAL;
END $$;
