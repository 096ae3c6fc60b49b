-- Calls wait in line for a server's state, so loading and saving it take one round trip each. Both run under
-- row-level security.
CREATE FUNCTION load_state(tenant uuid, server uuid, name text) RETURNS SETOF states LANGUAGE plpgsql AS $$
BEGIN
  PERFORM public.enter_tenant(tenant);
  RETURN QUERY SELECT * FROM public.states WHERE server_id = server AND key = name;
END $$;

CREATE FUNCTION replace_state(tenant uuid, server uuid, name text, loaded uuid, saved uuid, content text)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  PERFORM public.enter_tenant(tenant);
  UPDATE public.states SET "json" = content, version = saved WHERE server_id = server AND key = name AND version = loaded;
  RETURN FOUND;
END $$;
