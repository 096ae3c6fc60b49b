-- CreateEnum
CREATE TYPE "log_lane" AS ENUM ('output', 'errors', 'captures');

-- CreateTable
CREATE TABLE "log_heads" (
    "server_id" UUID NOT NULL,
    "tenant_id" UUID NOT NULL,
    "lines" BIGINT NOT NULL,

    CONSTRAINT "log_heads_pkey" PRIMARY KEY ("server_id")
);

-- CreateTable
CREATE TABLE "log_blocks" (
    "tenant_id" UUID NOT NULL,
    "server_id" UUID NOT NULL,
    "first_id" BIGINT NOT NULL,
    "last_id" BIGINT NOT NULL,
    "lane" "log_lane" NOT NULL,
    "end_byte" BIGINT NOT NULL,
    "min_call_id" UUID,
    "max_call_id" UUID,
    "lines" TEXT NOT NULL,
    "created_at" TIMESTAMPTZ(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,

    CONSTRAINT "log_blocks_pkey" PRIMARY KEY ("server_id","last_id")
);

-- CreateTable
CREATE TABLE "capture_windows" (
    "server_id" UUID NOT NULL,
    "tenant_id" UUID NOT NULL,
    "until" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "capture_windows_pkey" PRIMARY KEY ("server_id")
);

-- CreateTable
CREATE TABLE "node_reports" (
    "id" UUID NOT NULL,
    "json" TEXT NOT NULL,
    "seen_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "node_reports_pkey" PRIMARY KEY ("id")
);

-- CreateIndex
CREATE INDEX "log_blocks_server_id_lane_end_byte_idx" ON "log_blocks"("server_id", "lane", "end_byte");

-- CreateIndex
CREATE INDEX "log_blocks_server_id_max_call_id_min_call_id_idx" ON "log_blocks"("server_id", "max_call_id", "min_call_id");

-- CreateIndex
CREATE INDEX "log_blocks_created_at_idx" ON "log_blocks"("created_at");

CALL protect_tenant_table('log_heads');
CALL protect_tenant_table('log_blocks');
CALL protect_tenant_table('capture_windows');

-- Stores the blocks of many servers in one round trip, each under its own tenant's row-level security, and drops
-- the oldest blocks of a lane past `lane_bytes`. Logs are not worth a wait for the disk.
CREATE FUNCTION append_logs(blocks json, lane_bytes bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  -- About what a row and its index entries take beside its text.
  row_bytes CONSTANT int := 400;
  block record;
  last_line bigint;
  last_byte bigint;
BEGIN
  PERFORM set_config('synchronous_commit', 'off', true);
  -- Every node locks heads in the same order.
  FOR block IN
    SELECT * FROM json_to_recordset(blocks) AS given(
      "tenantId" uuid, "serverId" uuid, lane public.log_lane, "minCallId" uuid, "maxCallId" uuid, count int, lines text)
    ORDER BY "serverId"
  LOOP
    PERFORM public.enter_tenant(block."tenantId");
    INSERT INTO public.log_heads AS head (server_id, tenant_id, lines)
      SELECT id, tenant_id, block.count FROM public.servers WHERE id = block."serverId"
      ON CONFLICT (server_id) DO UPDATE SET lines = head.lines + block.count
      RETURNING head.lines INTO last_line;
    CONTINUE WHEN NOT FOUND;
    last_byte := row_bytes + octet_length(block.lines) + coalesce((
      SELECT end_byte FROM public.log_blocks WHERE server_id = block."serverId" AND lane = block.lane
      ORDER BY end_byte DESC LIMIT 1), 0);
    INSERT INTO public.log_blocks (tenant_id, server_id, first_id, last_id, lane, end_byte, min_call_id, max_call_id, lines)
      VALUES (block."tenantId", block."serverId", last_line - block.count + 1, last_line, block.lane, last_byte,
        block."minCallId", block."maxCallId", block.lines);
    DELETE FROM public.log_blocks
      WHERE server_id = block."serverId" AND lane = block.lane AND end_byte <= last_byte - lane_bytes;
  END LOOP;
END $$;

DO $$
BEGIN
  ALTER TABLE log_blocks ALTER lines SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
  ALTER TABLE log_blocks ALTER lines SET STORAGE EXTERNAL;
END $$;
